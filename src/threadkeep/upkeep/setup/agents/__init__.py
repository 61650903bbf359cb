"""For each agent: what `setup` puts where."""
