"""Every test gets a scratch home and store. No process started here sees the real environment."""

import pytest
from helpers import Command
from hypothesis import HealthCheck, settings

from threadkeep import Memory

pytest_plugins = ["hub_fixtures", "hub_members"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def env(home, store):
    places = {"HOME": str(home), "THREADKEEP_HOME": str(store), "TMPDIR": str(home.parent)}
    # A sync that a hook left running would race the test.
    return places | {"TZ": "UTC", "THREADKEEP_BACKGROUND_SYNC": "off"}


@pytest.fixture
def open_memory(env):
    """Opens the store again, with more variables. Each memory must be sound when its test ends."""
    opened = []

    def open_with(**variables):
        opened.append(Memory.open(env=env | variables))
        return opened[-1]

    yield open_with
    problems = opened[-1].check() if opened else []
    for memory in opened:
        memory.close()
    assert problems == []


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def cli(env, home):
    return Command(env, home)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped under --no-skips: {report.longrepr}"
    return report
