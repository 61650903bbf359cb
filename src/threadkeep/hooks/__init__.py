"""What an agent's hooks and plugins run. They never index, never sync and never hold the agent up."""
