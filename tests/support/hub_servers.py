"""Starts PostgreSQL and two OpenSearch nodes on loopback, for the hub's tests and benchmark.

  python tests/support/hub_servers.py FOLDER [--while PID]

It makes FOLDER, and runs until it is interrupted or that process ends. Then it stops the servers and removes
the folder. Tests use them if HUB_TEST_SERVERS names the folder, and otherwise start what they need.
PostgreSQL is taken from POSTGRES_HOME, Debian's folder or the PATH; OpenSearch
from OPENSEARCH_HOME or the PATH.
"""

import argparse
import glob
import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from pathlib import Path


class Postgres:
    """All its state is in `folder`, so another process can use it too."""

    def __init__(self, folder):
        self.folder = Path(folder)

    @staticmethod
    def programs():
        if home := os.environ.get("POSTGRES_HOME"):
            return Path(home) / "bin"
        found = glob.glob("/usr/lib/postgresql/*/bin/initdb") or [shutil.which("initdb")]
        return found[0] and Path(max(found)).resolve().parent

    def create(self):
        _make(self.folder)
        self._run(
            "initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"
        )
        with open(self.folder / "data/postgresql.conf", "a") as settings:
            print(f"port = {free_ports(1)[0]}", file=settings)
            print("listen_addresses = '127.0.0.1'\nunix_socket_directories = ''", file=settings)
            print("shared_buffers = 512MB\nmax_wal_size = 4GB", file=settings)
        self.start()
        return self

    def start(self):
        self._run("pg_ctl", "start", "--log", self.folder / "log")

    def stop(self):
        """As abruptly as a crash: it recovers from its log at the next start."""
        if (self.folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--mode=immediate")

    def url(self, database="postgres", user="postgres"):
        state = self.folder / "data/postmaster.pid"
        _wait(lambda: state.exists() and "ready" in state.read_text(), "PostgreSQL", self.folder / "log")
        return f"postgresql://{user}@127.0.0.1:{state.read_text().splitlines()[3]}/{database}"

    def _run(self, program, *words):
        command = [self.programs() / program, "--pgdata", self.folder / "data", *words]
        done = subprocess.run(command, env={}, cwd=self.folder, capture_output=True, text=True, **_account())
        assert done.returncode == 0, done.stdout + done.stderr


class OpenSearch:
    """Node 0 alone manages the cluster, since two nodes make no majority. So node 1 is the one to stop."""

    def __init__(self, folder):
        self.folder = Path(folder)

    @staticmethod
    def home():
        program = shutil.which("opensearch")
        home = os.environ.get("OPENSEARCH_HOME") or (program and Path(program).resolve().parents[1])
        return home and Path(home)

    def create(self, heap="512m"):
        _make(self.folder)
        (self.home() / "plugins").mkdir(exist_ok=True)  # A conda package leaves out empty folders.
        http, transport = (ports := free_ports(4))[:2], ports[2:]
        for node in (0, 1):
            place = self.folder / str(node)
            settings = {
                "cluster.name": f"threadkeep-test-{http[0]}",
                "node.name": f"node-{node}",
                "node.roles": ["data", "cluster_manager"] if node == 0 else ["data"],
                "network.host": "127.0.0.1",
                "http.port": http[node],
                "transport.port": transport[node],
                "discovery.seed_hosts": [f"127.0.0.1:{transport[0]}"],
                "cluster.initial_cluster_manager_nodes": ["node-0"],
                "cluster.routing.allocation.disk.threshold_enabled": False,
                "indices.breaker.total.use_real_memory": False,  # It would count SerialGC's garbage.
                "path.data": str(place / "data"),
                "path.logs": str(place / "logs"),
            }
            options = f"-Xms{heap} -Xmx{heap} -XX:+UseSerialGC -Djava.io.tmpdir={place}"
            has_agent = (self.home() / "agent").exists()  # Version 2 has Java's security manager instead.
            options += (
                " -javaagent:agent/opensearch-agent.jar" if has_agent else " -Djava.security.manager=allow"
            )
            for folder in (place, place / "config"):
                _make(folder)
            shutil.copy(self.home() / "config/log4j2.properties", place / "config")
            (place / "config/opensearch.yml").write_text(json.dumps(settings))
            (place / "config/jvm.options").write_text(options.replace(" -", "\n-"))
            self.start(node)
        (self.folder / "ports").write_text(json.dumps(http))
        return self

    def start(self, node):
        place, home = self.folder / str(node), self.home()
        env = {
            "PATH": os.defpath,
            "OPENSEARCH_PATH_CONF": str(place / "config"),
            "OPENSEARCH_TMPDIR": str(place),
        }
        if (java := home.parents[1] / "lib/jvm").exists():  # Where conda puts it.
            env["OPENSEARCH_JAVA_HOME"] = str(java)
        # The shell leaves at once, so that no test has to outlive the node or reap it.
        command = ["sh", "-c", '"$0" >log 2>&1 & echo $! >pid', home / "bin/opensearch"]
        subprocess.run(command, env=env, cwd=place, check=True, stdin=subprocess.DEVNULL, **_account())

    def stop(self, *nodes):
        for node in nodes or (0, 1):
            with suppress(FileNotFoundError, ProcessLookupError):
                pid = self.folder / f"{node}/pid"
                number = int(pid.read_text())
                pid.unlink()
                os.kill(number, signal.SIGKILL)

    def urls(self):
        """Once both nodes are up, and every shard has its replica."""
        _wait(self._is_whole, "OpenSearch", self.folder / "0/log")
        return ",".join(f"http://127.0.0.1:{port}" for port in self._ports())

    def ask(self, method, path, node=0):
        connection = HTTPConnection("127.0.0.1", self._ports()[node], timeout=60)
        try:
            connection.request(method, path)
            return json.load(connection.getresponse())
        finally:
            connection.close()

    def _ports(self):
        return json.loads((self.folder / "ports").read_text())

    def _is_whole(self):
        with suppress(OSError, ValueError):
            states = [self.ask("GET", "/_cluster/health", node) for node in (0, 1)]
            return all((one.get("number_of_nodes"), one.get("status")) == (2, "green") for one in states)


def free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def _account():
    """Neither server runs as root."""
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}


def _make(folder):
    folder.mkdir()
    if account := _account():
        os.chown(folder, account["user"], account["group"])


def _wait(condition, name, log):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, (
            f"{name} did not start: {log.exists() and log.read_text()[-3000:]}"
        )
        time.sleep(0.2)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=lambda name: Path(name).absolute())
    parser.add_argument("--while", dest="process", type=int, default=os.getpid(), metavar="PID")
    options = parser.parse_args()
    if not (Postgres.programs() and OpenSearch.home()):
        sys.exit("PostgreSQL or OpenSearch is not installed. .ci/install-hub-servers shows how.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _make(options.folder)
    postgres, opensearch = Postgres(options.folder / "postgres"), OpenSearch(options.folder / "opensearch")
    with ExitStack() as stack, suppress(KeyboardInterrupt, ProcessLookupError):
        stack.callback(shutil.rmtree, options.folder, ignore_errors=True)
        stack.callback(postgres.stop)
        stack.callback(opensearch.stop)
        print(f"export THREADKEEP_HUB_DATABASE_URL={postgres.create().url()}", flush=True)
        print(f"export THREADKEEP_HUB_OPENSEARCH_URLS={opensearch.create().urls()}", flush=True)
        while True:
            os.kill(options.process, 0)
            time.sleep(1)


if __name__ == "__main__":
    main()
