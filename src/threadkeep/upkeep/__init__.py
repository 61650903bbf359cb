"""Looking after a store: forget, backup, doctor and setup."""
