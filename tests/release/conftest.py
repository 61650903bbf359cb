import pytest

from release import pinned


@pytest.fixture
def released(store, open_memory):
    """The pinned store, opened by today's code with all of its sources gone."""
    pinned.unpack("store", "store", store)
    return open_memory()
