"""What an agent's `setup` module is made of."""
