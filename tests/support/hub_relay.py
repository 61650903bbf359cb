"""A proxy on loopback before a real hub. It records what machines send, and fails on request."""

import re
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode


class Relay(ThreadingHTTPServer):
    """`fault` is given each request's route and body. It gives a status, "drop", "stall", "lose" or None.

    If it `is_old`, the hub seems to be of release 0.1.0, which heeded only the last value of a parameter
    and held no work.
    """

    is_old = False

    def __init__(self, hub, context=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if context:
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.hub, self.url = hub, f"http{'s' if context else ''}://127.0.0.1:{self.server_port}"
        self.requests, self.ended = [], threading.Event()
        self.fail(None)

    def fail(self, how):
        self.fault = how if callable(how) else lambda route, body: how

    @property
    def heard(self):
        return "\n".join(f"{path} {body.decode()}" for path, body in self.requests)

    def pushes(self):
        """The bodies since the last call."""
        requests, self.requests = self.requests, []
        return [body for path, body in requests if path.endswith("/push")]


class _Handler(BaseHTTPRequestHandler):
    def forward(self):
        relay, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        relay.requests.append((self.path, body))
        fault = relay.fault(self.path.partition("?")[0].rpartition("/")[2], body)
        if relay.is_old and self.path.startswith(("/api/v1/work", "/api/v1/earlier")):
            fault = 404
        if fault == "stall":
            relay.ended.wait()
        if isinstance(fault, int):
            self.answer(fault, b"<html>From the proxy</html>")
        if fault in (None, "lose"):
            with closing(HTTPConnection("127.0.0.1", relay.hub.port, timeout=120)) as connection:
                connection.request(
                    self.command,
                    _last_values(self.path) if relay.is_old else self.path,
                    body,
                    dict(self.headers),
                )
                reply = connection.getresponse()
                data = reply.read()
            if relay.is_old:
                data = data.replace(b',"takes_repeated_filters":true', b"")
                data = data.replace(b',"takes_work":true', b"")
                data = re.sub(rb',"earlier":\[.*?\]', b"", data)
            if not fault:
                self.answer(reply.status, data)

    def answer(self, status, data):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Location", f"{self.server.url}/elsewhere")
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_DELETE = forward

    def log_message(self, *_):
        pass


def _last_values(target):
    path, _, query = target.partition("?")
    return f"{path}?{urlencode(dict(parse_qsl(query, True)))}"


@contextmanager
def relaying(hub, context=None):
    with Relay(hub, context) as relay:
        thread = threading.Thread(target=relay.serve_forever, args=[0.02])
        thread.start()
        try:
            yield relay
        finally:
            relay.ended.set()
            relay.shutdown()
            thread.join()
