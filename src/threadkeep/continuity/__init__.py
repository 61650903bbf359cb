"""Carrying work on: checkpoints, briefs, export and restore."""
