"""How sessions are related, and what they are called."""
