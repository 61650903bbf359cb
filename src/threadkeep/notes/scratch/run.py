"""One run of the MCP server: where it works, what it logs and how it ends."""

import os
import re
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from threadkeep.archive.patterns import current_masker
from threadkeep.base.errors import StoreError, ThreadkeepError
from threadkeep.base.settings import Settings
from threadkeep.fs.durable import write_file
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.system import host_uid
from threadkeep.notes.paths import Conversation, conversation_name
from threadkeep.notes.scoped import AgentNotes
from threadkeep.notes.scratch.bases import candidates, opened_base
from threadkeep.notes.scratch.call_log import LoggedCall
from threadkeep.notes.scratch.consolidation import consolidate
from threadkeep.notes.scratch.folder import claimed
from threadkeep.notes.scratch.workspace import Workspace
from threadkeep.tuples import NamedTuple

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:@-]{0,127}")
_REMEDY = "Set MEMORY_SESSION_DIR or the session_dir setting to a writable folder, and restart the server"
_LOGGED_LENGTH = 300


class RunOptions(NamedTuple):
    """How a stand-in for another server wants its run. `product` names the fallback folders."""

    product: str = "threadkeep"
    name: str | None = None
    is_kept: bool = False
    meta: bytes | None = None  # For meta.toml in the run's folder.


class Run:
    """A server's workspaces. With no usable folder only `workspace` fails, and says what was tried."""

    def __init__(
        self, settings: Settings, warn: Callable[[str], None], options: RunOptions | None = None
    ) -> None:
        self._settings, self._warn, self._options = settings, warn, options or RunOptions()
        self._stack, self._lock = ExitStack(), threading.RLock()
        self._workspaces: dict[Conversation | None, Workspace] = {}
        self._authors: dict[Conversation | None, AgentNotes] = {}
        self._folder: tuple[int, str] | None = None
        self._failure, self._has_warned = "The run has ended", False
        self.name = self._options.name or self._choose_name()
        self._open()

    @property
    def scratch(self) -> str | None:
        return self._workspaces[None].scratch if self._folder else None

    def workspace(self, conversation: Conversation | None) -> Workspace:
        with self._lock:
            if self._folder is None:
                raise StoreError(self._failure, _REMEDY)
            if conversation not in self._workspaces:
                name = conversation and conversation_name(conversation)
                try:
                    self._workspaces[conversation] = Workspace(self._settings, *self._folder, self.name, name)
                except OSError as error:
                    raise StoreError(f"Cannot use {self._folder[1]}: {error.strerror}", _REMEDY) from error
            return self._workspaces[conversation]

    def record(self, conversation: Conversation | None, call: LoggedCall, author: AgentNotes | None) -> None:
        """Log a call. `author` is who would own a note made from it. A failure never fails the call."""
        with self._lock:
            if self._folder is None:
                return
            try:
                call = call._replace(path=self._loggable(call.path), error=self._loggable(call.error))
                self.workspace(conversation).record(call)
            except (OSError, ThreadkeepError) as error:
                if not self._has_warned:
                    self._warn(f"tool calls are missing from the session log: {error}")
                self._has_warned = True
            if author:
                self._authors[conversation] = author

    def close(self) -> None:
        """Keep the logs, and remove the folder."""
        with self._lock, self._stack:
            self._folder = None
            while self._workspaces:
                conversation, workspace = self._workspaces.popitem()
                try:
                    workspace.close()
                    if author := self._authors.get(conversation):
                        consolidate(self.name, workspace.calls, author)
                except (OSError, ThreadkeepError) as error:
                    self._warn(f"the session log could not be kept or consolidated: {error}")

    def _choose_name(self) -> str:
        pinned = self._settings.env.get("MEMORY_SESSION_ID", "").strip()
        if _NAME.fullmatch(pinned):
            return pinned
        if pinned:
            self._warn("MEMORY_SESSION_ID is ignored: use at most 128 letters, digits, _ and -")
        return f"ses_{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}_{os.urandom(6).hex()}"

    def _open(self) -> None:
        refused: list[str] = []
        bases = candidates(self._settings, self._options.product)
        for base in bases:
            path = os.path.join(base.path, self.name)
            try:
                with ExitStack() as stack:
                    above = stack.enter_context(opened_base(base))
                    folder = stack.enter_context(claimed(above, self.name, self._options.is_kept))
                    if self._options.meta:
                        with suppress(FileExistsError):
                            write_file(folder, "meta.toml", [self._options.meta], replace=False)
                    self._workspaces[None] = Workspace(self._settings, folder, path, self.name, None)
                    self._stack, self._folder = stack.pop_all(), (folder, path)
            except (OSError, ValueError) as error:
                refused.append(f"{base.path}: {getattr(error, 'strerror', error)}")
                continue
            if refused:
                self._warn(
                    f"session dir {bases[0].path} is not usable by uid {host_uid()}; using {base.path} "
                    f"instead (set MEMORY_SESSION_DIR to override); tried {'; '.join(refused)}"
                )
            return
        self._failure = f"There is no writable session directory; tried {'; '.join(refused)}"
        self._warn(f"{self._failure}. {_REMEDY}. Only mem_promote and mem_session_log need it.")

    def _loggable(self, text: str | None) -> str | None:
        return current_masker(self._settings).mask(well_formed(text))[:_LOGGED_LENGTH] if text else None
