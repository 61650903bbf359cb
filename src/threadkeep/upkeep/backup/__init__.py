"""Copies of a whole store: a backup of a sound one, or what can be saved of a damaged one."""
