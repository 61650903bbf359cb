"""Running `threadkeep serve`, and talking to it on the wire."""

import json
import re
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode

from helpers import eventually


class Reply(NamedTuple):
    status: int
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Server:
    def __init__(self, link):
        self.link = link
        self.address, port, self.token = re.fullmatch(r"(.+:(\d+))/(?:\?token=(.+))?", link).groups()
        self.port = int(port)

    def send(self, method, path, body=None, headers=None, signed=True):
        bearer = {"Authorization": f"Bearer {self.token}"} if signed and self.token else {}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, path, body, bearer | (headers or {}))
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())

    def get(self, path, /, **values):
        return self.send("GET", f"{path}?{urlencode(values, doseq=True)}")

    def post(self, path, /, headers=None, signed=True, **values):
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.send("POST", path, urlencode(values), form | (headers or {}), signed)

    def rpc(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        return self.send("POST", "/mcp", json.dumps(message), headers)

    def call(self, tool, **arguments):
        return self.rpc("tools/call", name=tool, arguments=arguments).json["result"]["content"][0]["text"]

    def catch_up(self):
        eventually(
            lambda: not re.search("Still |Another", str(self.get("/api/v1/sessions").json["warnings"]))
        )


@contextmanager
def serve(cli, *words, **options):
    """A server that has caught up. It must stop cleanly, having logged no fault."""
    with cli.start("serve", "--port", 0, *words, **options) as process:
        try:
            greeting = process.stdout.readline()
            assert greeting.startswith("Open "), process.stderr.read()
            server = Server(greeting.split()[1])
            server.catch_up()
            yield server
            process.terminate()
            stderr = process.communicate(timeout=60)[1]
            assert process.returncode == 0 and "Traceback" not in stderr, stderr
        finally:
            process.kill()
