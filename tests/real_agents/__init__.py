"""The real agents, at pinned versions, against a scripted model. `.ci/install-agents` installs them."""
