"""One server's hold on a store: all that its tools use."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from threadkeep.compat.anolisa import consent, page
from threadkeep.compat.anolisa.audit import Audit, session_log
from threadkeep.compat.anolisa.errors import Invalid, Missing, Off, warned
from threadkeep.compat.anolisa.facts import file_facts
from threadkeep.compat.anolisa.forgetting import TopicForgetter
from threadkeep.compat.anolisa.layout import StoreLayout
from threadkeep.compat.anolisa.rules import facts_in
from threadkeep.compat.anolisa.safety import LabelingRedactor
from threadkeep.compat.anolisa.search import Finder
from threadkeep.compat.anolisa.session import start_run
from threadkeep.compat.anolisa.snapshots import Snapshots
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.compat.anolisa.wire import new_id, now
from threadkeep.notes.scratch.call_log import LoggedCall

if TYPE_CHECKING:
    from threadkeep.compat.anolisa.repository import Repository

_TYPES = ("user", "feedback", "project", "reference")


class Mount:
    """Whatever changes the store runs within `tree.locked`. `close` ends the session."""

    def __init__(self, layout: StoreLayout, secret_patterns: tuple[str, ...] = ()) -> None:
        layout.create()
        self.layout, self.config = layout, layout.config
        self.tree, self.redactor = FileTree(layout), LabelingRedactor(secret_patterns)
        self.snapshots = Snapshots(layout, self.tree)
        self._repository = open_repository(layout, self.tree)
        self._finder = Finder(layout, self.tree, self.redactor) if self.config.index.enabled else None
        self._forgetter = self._finder and TopicForgetter(self.tree, self._finder)
        self.run = start_run(layout, secret_patterns)
        self._audit = Audit(layout, self.run, self.redactor)
        self._consolidated_at, self._is_closed = 0, False
        if self.config.snapshot_reclaim.enabled:
            self.snapshots.reclaim()
            threading.Thread(target=self.snapshots.reclaim_staged, daemon=True).start()

    @property
    def repository(self) -> "Repository":
        if not self._repository:
            raise Off("git versioning is disabled; set [memory.git].enabled = true")
        return self._repository

    @property
    def forgetter(self) -> TopicForgetter:
        if not self._forgetter:
            raise Off("index required for memory_forget")
        return self._forgetter

    def finder(self, if_off: str) -> Finder:
        if not self._finder:
            raise Off(if_off)
        return self._finder

    def read(self, path: str) -> str:
        text = self.tree.text(path, self.config.max_read_bytes)
        if self._finder:
            self._finder.states.use([path])
        return text

    def observe(self, content: str, hint: str | None, type: str, source: str) -> tuple[str, int]:
        """Save an observation as a new note, and return its path and size."""
        if type.lower() not in _TYPES:
            raise Invalid(f"unknown memory type '{type}'; expected user, feedback, project, or reference")
        if (length := len((hint or "").encode())) > self.config.max_hint_bytes:
            raise Invalid(f"hint byte length {length} exceeds max_hint_bytes {self.config.max_hint_bytes}")
        fields = {
            "type": type.lower(),
            "hint": self.redactor.stored(hint or "").strip(),
            "source": source,
            "created_at": now(),
        }
        data = page.render(
            {key: value for key, value in fields.items() if value}, self.redactor.stored(content)
        )
        path = f"notes/observed/{new_id()}.md"
        self.tree.write(path, within_limit("mem_write", data, self.config.max_write_bytes))
        self._audit.record(LoggedCall("mem_write", ok=True, path=path, bytes=len(data)))
        return path, len(data)

    def restore(self, snapshot: str) -> None:
        self.snapshots.restore(snapshot)
        if self._finder:
            self._finder.rescan()

    def commit(self, message: str) -> None:
        """Commit to git, if that is on. A failure only warns, and the next commit takes the files along."""
        if self._repository and self.config.git.auto_commit:
            with warned("the git commit"):
                self._repository.commit(self.redactor.shown(message))

    def consolidate(self) -> int:
        """File the facts of this session's log, and return how many were new. It never fails."""
        config, self._consolidated_at = self.config.consolidation, self._audit.count
        # Before the first call there is no log.
        with warned("consolidation"), suppress(Missing):
            if config.enabled and self.run.scratch and consent.allows(self.tree, "consolidation"):
                facts = facts_in(session_log(self.tree, self.run.name), config)
                if count := file_facts(self.tree, self._finder, config, self.run.name, facts):
                    self.commit("mem_consolidate")
                return count
        return 0

    def record(self, call: LoggedCall) -> None:
        self._audit.record(call)
        if 0 < self.config.consolidation.incremental_interval <= self._audit.count - self._consolidated_at:
            self._lock_and_consolidate()

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        self._lock_and_consolidate()
        self.run.close()
        if self._finder:
            self._finder.close()

    def _lock_and_consolidate(self) -> None:
        with warned("consolidation"), self.tree.locked():
            self.consolidate()


def within_limit(tool: str, data: bytes, cap: int) -> bytes:
    if len(data) > cap:
        raise Invalid(f"{tool} content {len(data)} bytes exceeds limit {cap} bytes")
    return data


def open_repository(layout: StoreLayout, tree: FileTree) -> "Repository | None":
    if not layout.config.git.enabled:
        return None
    from threadkeep.compat.anolisa.repository import Repository

    repository = Repository(layout.root, tree)
    with tree.locked(), warned("preparing the git repository"):
        repository.prepare()
    return repository
