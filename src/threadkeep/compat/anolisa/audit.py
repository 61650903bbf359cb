"""The audit log, its copies in the session's log and in journald, and reading past sessions' logs."""

import logging
import os
import socket
import struct
from contextlib import suppress

import msgspec

from threadkeep.compat.anolisa.errors import Invalid, Missing
from threadkeep.compat.anolisa.layout import AUDIT_LOG, META, StoreLayout
from threadkeep.compat.anolisa.safety import LabelingRedactor
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.compat.anolisa.wire import as_json, is_id
from threadkeep.fs.durable import append_file
from threadkeep.notes.scratch.call_log import FOLDER, LoggedCall, line_of
from threadkeep.notes.scratch.run import Run

WRITES = ("mem_write", "mem_append", "mem_edit")

_JOURNAL = "/run/systemd/journal/socket"
_INFO, _WARNING = 6, 4
_LOGGED_LENGTH = 1000

_log = logging.getLogger(__name__)


class Logged(msgspec.Struct):
    tool: str
    ok: bool
    ts: str = ""
    path: str | None = None
    error: str | None = None


class Audit:
    """Logs tool calls. A failure to log is reported once, and never fails a call that has done its work."""

    def __init__(self, layout: StoreLayout, run: Run, redactor: LabelingRedactor) -> None:
        self._layout, self._run, self._redactor = layout, run, redactor
        self._reported: set[str] = set()
        self.count = 0

    def record(self, call: LoggedCall) -> None:
        path, error = (self._loggable(text) for text in (call.path, call.error))
        call = call._replace(path=path, error=error, trace_id=self._run.name)
        self.count += 1
        self._run.record(None, call, None)
        try:
            with self._layout.meta_folder() as meta:
                append_file(meta, AUDIT_LOG, line_of(call), as_line=True)
        except OSError as failure:
            self._report("the audit log", failure)
        if self._layout.config.audit.journald:
            try:
                _send(self._layout.env.get("MEMORY_JOURNALD_SOCKET") or _JOURNAL, call)
            except OSError as failure:
                self._report("journald", failure)

    def _loggable(self, text: str | None) -> str | None:
        return self._redactor.shown(text)[:_LOGGED_LENGTH] if text else None

    def _report(self, place: str, error: OSError) -> None:
        if place not in self._reported:
            self._reported.add(place)
            _log.warning("tool calls are missing from %s: %s", place, error)


def session_log(tree: FileTree, session: str) -> list[Logged]:
    if not is_id(session):
        raise Invalid(f"invalid session_id: {as_json(session)}")
    calls = []
    try:
        with tree.opened(f"{META}/{FOLDER}/{session}.jsonl") as file:
            for line in file:
                with suppress(msgspec.DecodeError, UnicodeError):
                    calls.append(msgspec.json.decode(line, type=Logged))
    except Missing as error:
        raise Missing(f"session log for '{session}' not found") from error
    return calls


def logged_sessions(tree: FileTree) -> list[str]:
    names = (os.path.basename(item.path) for item in tree.files(f"{META}/{FOLDER}", ".jsonl"))
    return [session for name in names if is_id(session := name.removesuffix(".jsonl"))]


def _send(address: str, call: LoggedCall) -> None:
    """Send a call in journald's native protocol. A value with a line feed has its length before it."""
    fields = {
        "MESSAGE": " ".join(filter(None, (call.tool, call.path, "ok" if call.ok else "failed"))),
        "PRIORITY": _INFO if call.ok else _WARNING,
        "SYSLOG_IDENTIFIER": "agent-memory",
        "ANOLISA_TOOL": call.tool,
        "ANOLISA_PATH": call.path,
        "ANOLISA_BYTES": call.bytes,
        "ANOLISA_OK": str(call.ok).lower(),
        "ANOLISA_ERROR": call.error,
        "ANOLISA_TRACE_ID": call.trace_id,
    }
    values = ((name.encode(), str(value).encode()) for name, value in fields.items() if value is not None)
    datagram = b"".join(
        name + (b"\n" + struct.pack("<Q", len(value)) if b"\n" in value else b"=") + value + b"\n"
        for name, value in values
    )
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal:
        journal.sendto(datagram, socket.MSG_DONTWAIT, address)
