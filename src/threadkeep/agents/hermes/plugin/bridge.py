"""Reaching threadkeep from Hermes, where it cannot be imported. Written by `threadkeep setup`."""

import json
import os
import queue
import subprocess
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

_HOOK_SECONDS, _BRIEF_SECONDS, _CALL_SECONDS = 30, 15, 120
_HINTS, _HINT_SECONDS = ("prompt", "failure"), 10
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "hermes", "version": "1"},
}
_REMEDY = "Run `threadkeep doctor`, then `threadkeep setup`"


@cache
def launch() -> Any:
    return json.loads(Path(__file__).with_name("launch.json").read_text())


def hook(event: str, fields: dict[str, Any]) -> Any:
    """`{"ok": true, "context": …}`, or `{"ok": false, "error": …}`."""
    answer = _ask(["hook", "hermes", event], fields, _HINT_SECONDS if event in _HINTS else _HOOK_SECONDS)
    return answer or {"ok": False, "error": f"threadkeep did not answer. {_REMEDY}."}


def start_hook(event: str, fields: dict[str, Any]) -> None:
    """The same, without waiting for it."""
    with suppress(OSError):
        process = subprocess.Popen(
            [*launch()["command"], "hook", "hermes", event],
            env=os.environ | launch()["env"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert process.stdin
        with process.stdin:
            process.stdin.write(json.dumps(fields).encode())


def brief(session: str) -> str:
    """Through `handoff`, which first catches up with Hermes's database."""
    text = str(_ask(["handoff", f"hermes:{session}", "--json"], None, _BRIEF_SECONDS).get("brief", ""))
    # An id that is not known may be taken for the title of someone else's session.
    return text if f" hermes:{session}. " in text.partition("\n")[0] else ""


def _ask(words: list[str], fields: Any, seconds: int) -> Any:
    with suppress(OSError, ValueError, TypeError, RecursionError, subprocess.TimeoutExpired):
        data = json.dumps(fields, default=str).encode()
        command, env = [*launch()["command"], *words], os.environ | launch()["env"]
        return json.loads(
            subprocess.run(command, input=data, env=env, capture_output=True, timeout=seconds).stdout
        )
    return {}


class Server:
    """`threadkeep mcp`, started at the first call. It ends when Hermes does, as its input closes."""

    def __init__(self, *flags: str) -> None:
        self._flags, self._lock, self._sent = flags, threading.Lock(), 0
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: queue.Queue[bytes] = queue.Queue()

    def call(self, tool: str, arguments: Any, caller: dict[str, Any]) -> tuple[str, bool]:
        """The reply, and whether it is an error."""
        params = {"name": tool, "arguments": arguments, "_meta": {"threadkeep/caller": caller}}
        with self._lock:
            try:
                if self._process is None or self._process.poll() is not None:
                    self._start()
                result = self._request("tools/call", params)
                return result["content"][0]["text"], bool(result.get("isError"))
            except (OSError, ValueError, LookupError, queue.Empty):
                self._stop()
                return f"threadkeep did not answer. {_REMEDY}.", True

    def _start(self) -> None:
        self._stop()
        self._lines = queue.Queue()
        self._process = subprocess.Popen(
            [*launch()["command"], "mcp", *self._flags],
            env=os.environ | launch()["env"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is meant for Hermes's turn.
        )
        threading.Thread(target=_relay, args=(self._process.stdout, self._lines), daemon=True).start()
        self._request("initialize", _HELLO)
        self._send({"method": "notifications/initialized"})

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()
            with suppress(OSError):
                assert process.stdin
                process.stdin.close()

    def _request(self, method: str, params: Any) -> Any:
        self._sent += 1
        self._send({"id": self._sent, "method": method, "params": params})
        while (reply := json.loads(self._lines.get(timeout=_CALL_SECONDS))).get("id") != self._sent:
            continue
        return reply["result"]

    def _send(self, message: dict[str, Any]) -> None:
        assert self._process and self._process.stdin
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()


def _relay(stream: IO[bytes], lines: "queue.Queue[bytes]") -> None:
    """A pipe cannot be read with a timeout, but a queue can."""
    with stream:
        for line in stream:
            lines.put(line)
    lines.put(b"")
