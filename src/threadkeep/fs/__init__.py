"""Files and folders: private creation, locks, encodings and paths."""
