"""The store's SQLite database: kept records, and the tables derived from them."""
