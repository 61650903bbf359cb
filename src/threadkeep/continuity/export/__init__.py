"""Getting sessions back out: as the agent wrote them, or as a document."""
