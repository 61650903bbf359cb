import pytest

from real_agents.stage import staged


@pytest.fixture
def store(tmp_path):
    """Each agent's way of quoting is put to the test."""
    return tmp_path / 'the user\'s "store"'


@pytest.fixture
def stage(tmp_path, env, cli):
    with staged(tmp_path, env, cli) as stage:
        yield stage
