"""One party's scratch folder and log. A run has one, and another for each conversation that it serves."""

import errno
import os
import posixpath
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadkeep.base.errors import BadRequest, NotFound, StoreError
from threadkeep.base.settings import Settings
from threadkeep.fs.folders import subfolder
from threadkeep.notes.bundle import read_file
from threadkeep.notes.scoped import AgentNotes
from threadkeep.notes.scratch.bases import own_folder
from threadkeep.notes.scratch.call_log import CallLog, LoggedCall

_SCRATCH = "scratch"
_RESERVED_BYTES = 1000
_CALLS_REMEMBERED = 10_000


class Workspace:
    """A scratch folder and its log. It keeps no descriptor of its own, as a gateway may have thousands."""

    def __init__(self, settings: Settings, run: int, run_path: str, run_name: str, name: str | None) -> None:
        self._settings, self._run = settings, run
        self._folders = [name] if name else []
        self._log = CallLog(settings.store, f"{run_name}.{name}" if name else run_name)
        self.scratch = os.path.join(run_path, *self._folders, _SCRATCH)
        self.calls: deque[LoggedCall] = deque(maxlen=_CALLS_REMEMBERED)
        with self._opened(_SCRATCH), self._opened() as folder:
            self._log.start(folder)

    def record(self, call: LoggedCall) -> None:
        self.calls.append(call)
        self._log.append(call, self._opened())

    def read_log(self, names_scratch: bool) -> str:
        """The end of the log. It may name the scratch folder, which a gateway's instructions cannot."""
        try:
            lines, is_cut = self._log.tail((max(self._settings.reply_limit_kb, 2) << 10) - _RESERVED_BYTES)
        except OSError as error:
            raise StoreError(f"Cannot read {self._log.path}: {error.strerror}", "Make it readable") from error
        folder = f"Your scratch folder is {self.scratch}\n" if names_scratch else ""
        earlier = f"Earlier calls are in {self._log.path}\n" if is_cut else ""
        return folder + earlier + (lines or "(session log is empty)")

    def promote(self, session_path: str, store_path: str, notes: AgentNotes) -> str:
        """Copy a scratch file into the notes. The original stays."""
        data = self.read(session_path)
        path = notes.adopt(store_path, data)
        shown = store_path if path.lstrip("/") == store_path.lstrip("/") else path
        ending = f"Its ref is note:{path}" if path.endswith(".md") else "Only .md files are searched."
        return f"promoted {len(data)} bytes: {session_path} -> {shown}\n{ending}"

    def close(self) -> None:
        self._log.flush()

    def read(self, name: str) -> bytes:
        """The bytes of a scratch file."""
        remedy = f"Name a regular file within {self.scratch}"
        inner = name.removeprefix(f"{self.scratch}/")
        if not inner.strip() or "\0" in inner:
            raise BadRequest("session_path is empty or not a path", remedy)
        if inner.startswith("/") or ".." in inner.split("/"):
            raise BadRequest(f"{name!r} is outside the scratch folder", remedy)
        folder_path, file_name = posixpath.split(inner)
        try:
            with self._opened(_SCRATCH) as scratch, subfolder(scratch, folder_path) as folder:
                return read_file(folder, file_name or ".", self._settings.note_limit_mb).data
        except FileNotFoundError as error:
            raise NotFound(f"The scratch file {name!r} was not found", remedy) from error
        except OSError as error:
            is_link = error.errno in (errno.ELOOP, errno.ENOTDIR)
            reason = "it leads through a symlink or a file" if is_link else error.strerror
            raise BadRequest(f"Cannot promote {name!r}: {reason}", remedy) from error

    @contextmanager
    def _opened(self, *names: str) -> Iterator[int]:
        with ExitStack() as stack:
            folder = self._run
            for name in (*self._folders, *names):
                folder = stack.enter_context(own_folder(folder, name))
            yield folder
