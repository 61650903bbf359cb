"""A stand-in for ANOLISA's agent-memory server, on its own stores."""
