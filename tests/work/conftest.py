import pytest
from work_history import GitProject


@pytest.fixture
def shop(home):
    return GitProject(home)
