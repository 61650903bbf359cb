"""Files, folders, locks, signals and all else that depends on the platform."""
