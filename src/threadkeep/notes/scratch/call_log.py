"""A log of tool calls, one JSON object a line. It holds no query and no note's text."""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime

from threadkeep.fs.durable import append_file, flush, opened_folder, private_folder
from threadkeep.fs.private import open_regular
from threadkeep.tuples import NamedTuple

FOLDER = "session-logs"

_COPY = "log.jsonl"


class LoggedCall(NamedTuple):
    """A tool call. `path` is the ref or file that it was about, and `bytes` the size of its reply."""

    tool: str
    ok: bool
    path: str | None = None
    bytes: int | None = None
    tokens: int | None = None
    error: str | None = None
    trace_id: str | None = None


def line_of(call: LoggedCall) -> bytes:
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    facts = {name: value for name, value in call._asdict().items() if value is not None}
    return json.dumps({"ts": time, **facts}, separators=(",", ":")).encode() + b"\n"


class CallLog:
    """A workspace's log. Each line also goes to the store, where it outlasts even a run that is killed."""

    def __init__(self, store: str, name: str) -> None:
        self._store, self._name = store, f"{name}.jsonl"
        self._is_written = False

    @property
    def path(self) -> str:
        return os.path.join(self._store, FOLDER, self._name)

    def start(self, workspace: int) -> None:
        """Create the workspace's copy, so that it can be followed before the first call."""
        with suppress(OSError):
            append_file(workspace, _COPY, b"", synced=False)

    def append(self, call: LoggedCall, workspace: AbstractContextManager[int]) -> None:
        """Log a call. Raises OSError if the store's copy cannot be written."""
        line = line_of(call)
        with suppress(OSError), workspace as folder:  # A cleaner of /tmp may have taken it.
            append_file(folder, _COPY, line, as_line=True, synced=False)
        with self._kept() as kept:
            append_file(kept, self._name, line, as_line=True, synced=False)
        self._is_written = True

    def tail(self, size: int) -> tuple[str, bool]:
        """The last whole lines that fit in `size` bytes, and whether there are earlier ones."""
        try:
            with self._kept() as kept, open_regular(self._name, kept) as file:
                start = file.seek(max(os.fstat(file.fileno()).st_size - size, 0))
                data = file.read(size)
        except FileNotFoundError:
            return "", False
        return (data.partition(b"\n")[2] if start else data).decode(errors="replace"), start > 0

    def flush(self) -> None:
        if self._is_written:
            with self._kept() as kept, open_regular(self._name, kept) as file:
                flush(file.fileno())
                flush(kept)

    @contextmanager
    def _kept(self) -> Iterator[int]:
        with opened_folder(self._store) as store, private_folder(store, FOLDER) as kept:
            yield kept
