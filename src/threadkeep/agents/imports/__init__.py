"""History that is handed to us instead of found: web exports, and plain lists of messages."""
