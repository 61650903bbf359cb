"""Calling a language model. The client libraries are slow to import, so each loads at its first call."""
