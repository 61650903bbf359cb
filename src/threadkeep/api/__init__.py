"""The way in, for the public API and every front end."""
