"""Who may see what: projects, scopes, and the names of sessions."""
