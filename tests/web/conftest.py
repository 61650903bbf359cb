"""One server and one browser for each file of tests. Its home starts empty, unless it has its own `site`."""

from types import SimpleNamespace

import pytest
from browser import opened_browser, watched_page
from helpers import Command
from web_server import serve

from threadkeep import Memory


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    env = {"HOME": str(home), "THREADKEEP_HOME": str(home / "store"), "TZ": "UTC"}
    with serve(Command(env, home)) as server, Memory.open(env=env) as memory:
        yield SimpleNamespace(server=server, memory=memory, notes=memory.notes, home=home)


@pytest.fixture(scope="module")
def context(site, tmp_path_factory):
    with opened_browser(site.server, tmp_path_factory.mktemp("browser")) as context:
        yield context


@pytest.fixture
def page(context, site):
    with watched_page(context, site.server) as page:
        yield page
