"""The facade as our own front ends use it: `Memory`, plus what is not public API."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from threadkeep.archive import catalog, sources
from threadkeep.memory import Memory
from threadkeep.model import SyncReport
from threadkeep.sync.batches import Observer

if TYPE_CHECKING:
    from threadkeep.doctor.report import Report
    from threadkeep.recall import Recall
    from threadkeep.sync.preview import Preview

_PATIENCE_SECONDS = 2.0


class Service(Memory):
    """Methods import what they need, so that a search loads none of it."""

    @property
    def home(self) -> str:
        return self._settings.home

    def catch_up(self, observer: Observer | None = None) -> list[str]:
        return self._syncer.catch_up(_PATIENCE_SECONDS, observer)

    def sync(self, observer: Observer | None = None) -> SyncReport:
        return self._syncer.sync(observer)

    def import_file(self, path: str | os.PathLike[str], observer: Observer | None = None) -> SyncReport:
        return self._import_file(path, observer)

    def rebuild(self, observer: Observer | None = None) -> SyncReport:
        return self._syncer.rebuild(observer)

    def is_new(self) -> bool:
        with self._archive.reading() as db:
            return sources.is_empty(db)

    def preview(self) -> "Preview":
        from threadkeep.sync.preview import preview

        return preview(self._archive, self._syncer.plan(retry=True))

    def diagnose(self, deep: bool) -> "Report":
        from threadkeep.doctor.report import report

        problems = self.check() if deep else []
        return report(self._settings, self._archive, self._index, self._syncer.discover(), problems)

    def openclaw_sessions(self, agent: str | None, all_agents: bool, store: str | None) -> set[str]:
        """The ids of the sessions that OpenClaw's own flags choose."""
        from threadkeep.clients.openclaw.selection import StoreSelection

        selection = StoreSelection(self._settings.env, self._settings.home, agent, all_agents, store)
        if extra := selection.sources():
            self._syncer.take(extra)
        with self._archive.reading() as db:
            found = catalog.all_facts(db)
            return {
                facts.session for _, client, facts in found if client == "openclaw" and selection.has(facts)
            }

    @contextmanager
    def serving(self, folder: str, session: str | None) -> Iterator["Recall"]:
        """Serve the agent that runs in `folder`, catching up in the background meanwhile."""
        from threadkeep.recall import Recall
        from threadkeep.sync.watch import Follower

        with closing(Follower(self._syncer, self._archive.lock_path("watch"))) as follower:
            yield Recall(
                self._history,
                scope=lambda: self._history.agent_scope(self._settings, folder, session),
                refresh=lambda: follower.refresh(_PATIENCE_SECONDS),
            )
