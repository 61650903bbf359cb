"""What the work in past sessions answers: why a line is there, what fixed an error, and what a file held."""
