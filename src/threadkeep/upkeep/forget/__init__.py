"""Removing history for good, at the request of its owner."""
