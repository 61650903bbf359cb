"""A brief for carrying on with a session, made without a model."""
