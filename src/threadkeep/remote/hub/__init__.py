"""This machine as a member of a hub. Nothing here is imported until it has signed in."""
