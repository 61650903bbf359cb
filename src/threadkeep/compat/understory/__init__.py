"""understory's tools, variables, files and routes, over the librarian."""
