"""PostgreSQL, which holds the truth. Every function here works within its caller's transaction."""
