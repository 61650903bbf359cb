"""Editing a settings file in place, so that all else in it stays as the user wrote it."""
