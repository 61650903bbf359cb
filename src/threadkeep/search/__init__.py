"""Full-text search: analysis, the index, queries, ranking and snippets."""
