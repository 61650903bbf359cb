"""The optional model that files notes and answers questions, and what can be done without one."""
