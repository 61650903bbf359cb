"""Saying what state a store is in. Nothing here changes it."""
