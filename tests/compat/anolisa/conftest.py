from functools import partial

import pytest
from helpers import THREADKEEP, Command


@pytest.fixture
def root(home):
    return home / ".anolisa/memory/user-ada"


@pytest.fixture
def anolisa(home, tmp_path):
    """Its session folder is always named, so that the real /run is never tried."""
    env = {"HOME": str(home), "USER": "ada", "TMPDIR": str(tmp_path), "MEMORY_SESSION_ID": "ses_now"}
    return Command(env | {"MEMORY_SESSION_DIR": str(tmp_path / "runs")}, home, f"{THREADKEEP}-anolisa")


@pytest.fixture
def serve(anolisa):
    return partial(anolisa.stdio, "serve", protocol="2024-11-05")


@pytest.fixture
def server(serve):
    with serve() as client:
        yield client


@pytest.fixture
def scratch(tmp_path):
    return tmp_path / "runs/ses_now/scratch"
