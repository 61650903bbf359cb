"""Listening on a port, and serving until a signal comes."""

import socket
from collections.abc import Callable
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp

from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.fs.signals import on_stop

# The longest query, with every byte escaped, and the same again as a referrer.
_HEAD_BYTES = 256 << 10
_GRACE_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    if port > 65535:
        raise BadRequest(f"There is no port {port}", "Give --port a number up to 65535")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise ThreadkeepError(
            f"Cannot listen on {host} port {port}: {reason}", "Choose another --port or --host"
        ) from error
    # asyncio does this only for sockets that it makes. Without it each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def exposure(listener: socket.socket) -> list[str]:
    """A warning if other machines can reach it."""
    if ip_address(listener.getsockname()[0]).is_loopback:
        return []
    return ["Other machines can reach this port, and nothing is encrypted. Put TLS in front of it."]


def run(app: ASGIApp, listener: socket.socket, ready: Callable[[], None]) -> None:
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        lifespan="on",
        log_level="warning",
        access_log=False,  # Addresses hold queries, and the first one holds the token.
        server_header=False,
        h11_max_incomplete_event_size=_HEAD_BYTES,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)

    def stop() -> None:
        server.should_exit = True

    # uvicorn raises a signal again once it has stopped, which would skip our own clean-up.
    on_stop(stop)
    ready()
    server.run([listener])
