"""The facade as our own front ends use it: `Memory`, plus what is not public API."""

import os
from functools import partial
from typing import TYPE_CHECKING, Self

from threadkeep.access.scope import Identity, Scope
from threadkeep.api.components import Components
from threadkeep.api.history import History
from threadkeep.api.memory import Memory
from threadkeep.archive import catalog, sources
from threadkeep.base.errors import StoreError
from threadkeep.base.model import Brief, Results, SyncReport
from threadkeep.base.settings import Settings
from threadkeep.search.filters import Filters
from threadkeep.sync.batches import Observer

if TYPE_CHECKING:
    from threadkeep.api.continuity import Continuity
    from threadkeep.api.families import Families
    from threadkeep.api.recall import Past
    from threadkeep.continuity.checkpoints.store import Checkpoints
    from threadkeep.librarian.librarian import Librarian
    from threadkeep.notes.notebook import Notebook
    from threadkeep.remote.store import Store
    from threadkeep.sync.preview import Preview
    from threadkeep.sync.watch import Follower
    from threadkeep.upkeep.doctor.report import Report
    from threadkeep.upkeep.forget.lifting import Listed
    from threadkeep.upkeep.secrets import Exposure

_TIMEOUT_SECONDS = 2.0


class Service(Memory):
    """Methods import what they need, so that a search loads none of it."""

    @property
    def home(self) -> str:
        return self._settings.home

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def history(self) -> History:
        return self._current.history

    @property
    def owner(self) -> Scope:
        return self._owner

    @property
    def store(self) -> "Store":
        return self._current.store

    @property
    def is_signed_in(self) -> bool:
        return self._current.is_signed_in()

    @property
    def families(self) -> "Families":
        return self._current.families

    @property
    def checkpoints(self) -> "Checkpoints":
        return self._current.checkpoints

    @property
    def continuity(self) -> "Continuity":
        return self._current.continuity

    def past(self, scope: Scope) -> "Past":
        """This machine's history, with the hub's once it is signed in."""
        return self._past(scope)

    def notebook(self, scope: Scope) -> "Notebook":
        return self._notebook(scope)

    def with_settings(self, settings: Settings) -> Self:
        """The same open store, with whatever differs in `settings` overriding config.toml."""
        from copy import copy

        before, other = self._settings._asdict(), copy(self)
        changes = {name: value for name, value in settings._asdict().items() if value != before[name]}
        other._overrides = self._overrides | changes
        other._latest = Components(settings, self._archive, self._index, self._discovers)
        return other

    @property
    def library(self) -> Self:
        """This, with the librarian's bundle as its notes."""
        if not (guest := self._settings.guest_bundle):
            return self
        return self.with_settings(self._settings._replace(notes_dir=guest))

    def librarian(self, scope: Scope, session: str | None = None) -> "Librarian":
        from threadkeep.librarian.librarian import Librarian

        changed = (lambda paths: None) if self._settings.guest_bundle else self._syncer.notes_changed
        return Librarian(self.library.settings, self._current.history, changed, scope, session)

    def latest_brief(self, folder: str, tokens: int) -> Brief:
        """Of the latest session in the project of `folder`, or anywhere if that is in none."""
        project = self._current.history.agent_scope(self._settings, Identity(folder)).project
        return self._current.continuity.latest_brief(self._owner, project, tokens)

    def catch_up(self, observer: Observer | None = None, timeout: float = _TIMEOUT_SECONDS) -> list[str]:
        """Sync if anything changed. Returns warnings instead of failing or waiting long."""
        try:
            if not self._finish_forgetting():
                return ["A `forget` is still at work, so some messages may be missing."]
        except StoreError as error:
            return [f"Could not finish a `forget` that was interrupted: {error}"]
        return self._syncer.catch_up(timeout, observer)

    def sync(self, observer: Observer | None = None) -> SyncReport:
        return self._sync(observer)

    def import_file(self, path: str | os.PathLike[str], observer: Observer | None = None) -> SyncReport:
        return self._import_file(path, observer)

    def rebuild(self, observer: Observer | None = None) -> SyncReport:
        return self._syncer.rebuild(observer)

    def tombstones(self) -> "Results[Listed]":
        from threadkeep.remote.lifting import list_tombstones

        return list_tombstones(self.store, self.is_signed_in)

    def lift(self, name: str, dry_run: bool = False) -> "Results[Listed]":
        from threadkeep.remote.lifting import lift

        return lift(self.store, self.is_signed_in, name, dry_run)

    def is_new(self) -> bool:
        with self._archive.reading() as db:
            return sources.is_empty(db)

    def preview(self) -> "Preview":
        from threadkeep.sync.preview import preview

        return preview(self._archive, self._syncer.plan(retry=True), self._settings, self.is_signed_in)

    def diagnose(self, deep: bool) -> "Report":
        from threadkeep.upkeep.doctor.report import report, with_hub

        problems = self.check() if deep else []
        if self._is_forgetting():
            problems.append("A `forget` has not finished erasing. Run `threadkeep sync`.")
        found, kinship = self._syncer.discover(), self.family().warnings
        local = report(self._settings, self._archive, self._index, found, problems, kinship)
        return with_hub(local, self._current.store) if self.is_signed_in else local

    def secrets(self, filters: Filters) -> "Results[Exposure]":
        from threadkeep.upkeep.secrets import audit

        gaps = self.history.sessions(self._owner, filters).warnings
        with self._archive.reading() as db:
            found = audit(db, self._owner, filters)
        return Results(found, [*found.warnings, *gaps])

    def openclaw_sessions(self, agent: str | None, all_agents: bool, store: str | None) -> set[str]:
        """The ids of the sessions that OpenClaw's own flags choose."""
        from threadkeep.agents.openclaw.selection import StoreSelection

        selection = StoreSelection(self._settings.env, self._settings.home, agent, all_agents, store)
        if extra := selection.sources():
            self._syncer.take(extra)
        with self._archive.reading() as db:
            found = catalog.all_facts(db)
            return {
                facts.session for _, client, facts in found if client == "openclaw" and selection.has(facts)
            }

    def follow(self) -> "Follower":
        """Start catching up in the background. The caller closes it."""
        from threadkeep.sync.watch import Follower

        # Within the time that a tool call waits, so that its reply can say who has the lock.
        catch_up = partial(self.catch_up, timeout=_TIMEOUT_SECONDS / 2)
        return Follower(lambda: self._syncer, catch_up, self._archive.lock_path("watch"))
