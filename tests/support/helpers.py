"""Running the installed command, and talking to its MCP server."""

import json
import os
import pty
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

THREADKEEP = str(Path(sys.executable).with_name("threadkeep"))
CHECKOUT = Path(__file__).parents[2]
PROTOCOL = "2025-11-25"


class Command:
    def __init__(self, env, cwd, program=THREADKEEP):
        self.env, self.cwd, self.program = env, cwd, program

    def __call__(self, *words, status=0, input=None, prefix=(), **variables):
        command = [*prefix, self.program, *map(str, words)]
        done = subprocess.run(
            command,
            env=self.env | variables,
            cwd=self.cwd,
            input=input or "",
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def start(self, *words, cwd=None, prefix=(), **variables):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*prefix, self.program, *map(str, words)]
        return subprocess.Popen(command, env=self.env | variables, cwd=cwd or self.cwd, text=True, **pipes)

    def on_terminal(self, *words, watch=None, **variables):
        """Everything that a person would see. `watch` is told of the process and of each new piece."""
        ours, theirs = pty.openpty()
        env, seen = self.env | {"TERM": "xterm"} | variables, b""
        with subprocess.Popen(
            [THREADKEEP, *words], env=env, cwd=self.cwd, stdout=theirs, stderr=theirs
        ) as process:
            os.close(theirs)
            with suppress(OSError):
                while piece := os.read(ours, 65536):
                    seen += piece
                    if watch:
                        watch(process, piece)
        os.close(ours)
        return seen.decode()

    def mcp(self, *words, **options):
        return self.stdio("mcp", *words, **options)

    @contextmanager
    def stdio(self, *words, protocol=PROTOCOL, **options):
        with self.start(*words, **options) as process:
            try:
                client = McpClient(process, protocol)
                yield client
                client.stderr = process.communicate(timeout=60)[1]
                assert process.returncode == 0 and "Traceback" not in client.stderr, client.stderr
            finally:
                process.kill()


class McpClient:
    """Speaks JSON-RPC on the wire, as an agent does."""

    def __init__(self, process, protocol=PROTOCOL):
        self.process, self.sent, self.notices = process, 0, []
        hello = {
            "protocolVersion": protocol,
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        }
        self.greeting = self.request("initialize", hello)
        self.send({"method": "notifications/initialized"})

    def send(self, message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def request(self, method, params=None):
        return self.exchange(method, params)["result"]

    def exchange(self, method, params=None):
        self.sent += 1
        self.send({"id": self.sent, "method": method, "params": params or {}})
        while (reply := json.loads(self.process.stdout.readline())).get("id") != self.sent:
            self.notices.append(reply.get("method"))
        return reply

    def call(self, tool, /, fails=False, meta=None, **arguments):
        params = {"name": tool, "arguments": arguments} | ({"_meta": meta} if meta else {})
        result = self.request("tools/call", params)
        assert bool(result.get("isError")) == fails, result
        return result["content"][0]["text"]

    def json(self, tool, /, **arguments):
        return json.loads(self.call(tool, **arguments))

    def failure(self, tool, /, **arguments):
        return self.call(tool, fails=True, **arguments)

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["tools"]}


def snippets(memory, query, **filters):
    return [hit.snippet for hit in memory.search(query, **filters)]


def holders(memory, query, **filters):
    return [hit.session for hit in memory.search(query, **filters)]


def texts(memory, name):
    return [message.text for message in memory.show(name).messages]


def by_id(sessions):
    return {session.id: session for session in sessions}


def sql(store, query, *values):
    """For damaging a store on purpose, or looking at its documented format."""
    with closing(sqlite3.connect(store / "archive.sqlite", isolation_level=None)) as db:
        return db.execute(query, values).fetchall()


def kept_bytes(store):
    """Every record in a store, unpacked."""
    import zstandard

    return b"".join(zstandard.decompress(data) for (data,) in sql(store, "SELECT data FROM chunks"))


def write_files(folder, files):
    for path, content in files.items():
        (file := folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def read_files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def repository(folder):
    (folder / ".git").mkdir(parents=True)
    return folder


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def without_privilege():
    """A prefix under which even root is bound by file permissions."""
    return ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
