"""Other machines: pulling from one over SSH, and the client of a hub."""
