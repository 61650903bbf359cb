"""The real agents, at pinned versions, against a scripted model. `.ci/install-agents` installs them."""

import pytest

pytest.register_assert_rewrite("real_agents.hints")
