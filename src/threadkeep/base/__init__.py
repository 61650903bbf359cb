"""Types, errors, settings and masking, which every other package may use."""
