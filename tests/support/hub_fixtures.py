"""A running hub with a database of its own, on real servers, and its users."""

import fcntl
import json
import os
import secrets
import shutil
import tempfile
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest
from helpers import Command, eventually
from hub_history import Mirror
from hub_servers import OpenSearch, Postgres, free_ports
from web_server import Reply, Server


class User(Server):
    """Someone with a token, on the wire."""

    link = None

    def __init__(self, hub, token):
        self.address, self.port, self.token = hub.url, hub.port, token

    def api(self, method, name, body=None, status=200):
        import msgspec

        reply = self.send(method, f"/api/v1/{name}", None if body is None else msgspec.json.encode(body))
        assert reply.status == status, reply.text
        return reply.json

    def search(self, query, **filters):
        reply = self.get("/api/v1/search", q=query, **filters)
        assert reply.status == 200, reply.text
        return reply.json

    def snippets(self, query, **filters):
        return [hit["snippet"] for hit in self.search(query, **filters)["hits"]]


class Hub:
    """`cli` runs the operator's commands. The hub keeps its port when it is started again."""

    def __init__(self, folder, database_url, **variables):
        folder.mkdir(parents=True, exist_ok=True)
        env = {"HOME": str(folder), "TZ": "UTC", "THREADKEEP_HUB_DATABASE_URL": database_url}
        self.cli, self.database_url, self.folder = Command(env | variables, folder), database_url, folder
        self.port = free_ports(1)[0]
        self.url, self.process = f"http://127.0.0.1:{self.port}", None

    def start(self, **variables):
        self.process = self.cli.start("hub", "serve", "--port", self.port, **variables)
        assert self.url in self.process.stdout.readline(), self.process.communicate()[1]
        return self

    def stop(self, kill=False):
        """Returns what it logged. It must have logged no fault."""
        process, self.process = self.process, None
        if not process:
            return ""
        process.kill() if kill else process.terminate()
        log = process.communicate(timeout=60)[1]
        assert (kill or process.returncode == 0) and "Traceback" not in log, log
        return log

    def add_user(self, name, *teams):
        """As `hub add-user` does, without the second that a process takes."""
        from threadkeep.hub.store import accounts

        with self.operating() as db:
            accounts.add_user(db, name)
            for team in teams:
                accounts.join(db, team, name)
            return User(self, accounts.add_token(db, name))

    def operating(self):
        from threadkeep.hub.store.database import operating

        return operating(self.cli.env["THREADKEEP_HUB_DATABASE_URL"])

    def get(self, path):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET", path)
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())

    def health(self):
        return json.loads(self.get("/healthz").text)["status"]


def new_database(postgres, owner="postgres"):
    import psycopg

    name = f"hub_{secrets.token_hex(6)}"
    with psycopg.connect(postgres.url(), autocommit=True) as db:
        db.execute(f"CREATE DATABASE {name} OWNER {owner}")
    return postgres.url(name, owner)


@contextmanager
def running(folder, database_url, **variables):
    hub = Hub(folder, database_url, **variables)
    try:
        yield hub.start()
    finally:
        hub.stop()


@contextmanager
def own_server(kind):
    """In a folder that the account `nobody` can reach, which pytest's are not."""
    if not (Postgres.programs() if kind is Postgres else OpenSearch.home()):
        pytest.skip(f"{kind.__name__} is not installed")
    folder = Path(tempfile.mkdtemp(prefix="threadkeep-test-", dir="/tmp"))
    folder.chmod(0o755)
    server = kind(folder / "server")
    try:
        yield server.create()
    finally:
        server.stop()
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _server(kind):
    if shared := os.environ.get("HUB_TEST_SERVERS"):
        yield kind(Path(shared) / kind.__name__.lower())
    else:
        with own_server(kind) as server:
            yield server


@contextmanager
def using(opensearch, alone=False):
    """Its URLs. A test that stops a node must be `alone`, and start it again."""
    eventually((opensearch.folder / "ports").exists)
    with open(opensearch.folder / "ports") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield opensearch.urls()


@pytest.fixture(scope="session")
def postgres():
    """Shared between tests, so never stopped by one."""
    with _server(Postgres) as server:
        yield server


@pytest.fixture(scope="session")
def opensearch():
    with _server(OpenSearch) as server:
        yield server


@pytest.fixture
def start_hub(postgres, tmp_path):
    """Starts a hub with more variables, on a new database or the one given."""
    with ExitStack() as stack:

        def start(database_url=None, **variables):
            folder = tmp_path / f"hub-{secrets.token_hex(3)}"
            return stack.enter_context(running(folder, database_url or new_database(postgres), **variables))

        yield start


@pytest.fixture(scope="session")
def hub(postgres, tmp_path_factory):
    """Shared between tests, which keep apart by their users' and teams' names. It has the embedded index."""
    with running(tmp_path_factory.mktemp("hub"), new_database(postgres)) as started:
        yield started


@pytest.fixture
def add_user(hub):
    """Adds a user to `hub`. Their `name` and their `teams` get an ending that no other test has."""
    ending = secrets.token_hex(3)

    def add(name, *teams):
        name, teams = f"{name}-{ending}", [f"{team}-{ending}" for team in teams]
        user = hub.add_user(name, *teams)
        user.name, user.teams = name, teams
        return user

    return add


@pytest.fixture(params=["embedded", "opensearch"])
def engine(request):
    """The variables that choose a hub's index."""
    if request.param == "embedded":
        yield {}
        return
    with using(request.getfixturevalue("opensearch")) as urls:
        yield {"THREADKEEP_HUB_OPENSEARCH_URLS": urls}


@pytest.fixture(scope="session")
def hub_on_opensearch(postgres, opensearch, tmp_path_factory):
    with ExitStack() as stack:
        with using(opensearch) as urls:
            folder, database = tmp_path_factory.mktemp("hub"), new_database(postgres)
            started = stack.enter_context(running(folder, database, THREADKEEP_HUB_OPENSEARCH_URLS=urls))
        yield started


@pytest.fixture(params=["local", "embedded", "opensearch"])
def searcher(request, memory):
    """`sync` and `search` on each index that there is: a machine's own, and a hub's two."""
    if request.param == "local":
        yield memory
    elif request.param == "embedded":
        yield Mirror(memory, request.getfixturevalue("hub").add_user(secrets.token_hex(6)))
    else:
        hub = request.getfixturevalue("hub_on_opensearch")
        with using(request.getfixturevalue("opensearch")):
            yield Mirror(memory, hub.add_user(secrets.token_hex(6)))
