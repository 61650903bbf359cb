"""What a newcomer to a project needs to know: its notes, its commands and its unfinished work."""
