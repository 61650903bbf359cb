"""The facade that every front end calls."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

from threadkeep.access.scope import Scope
from threadkeep.api.components import Components
from threadkeep.api.history import History
from threadkeep.archive.database import FORGETTING, Archive, get_meta
from threadkeep.base.model import (
    Brief,
    Forgotten,
    Hit,
    Json,
    Results,
    Session,
    SessionKey,
    SyncReport,
    Transcript,
)
from threadkeep.base.settings import Settings, is_outdated, load_settings
from threadkeep.search.filters import Filters, Moment
from threadkeep.search.index import Index
from threadkeep.sync.batches import Observer
from threadkeep.sync.run import Syncer

# Imported when first used, so that a search loads none of them.
if TYPE_CHECKING:
    from threadkeep.api.handle import SessionHandle
    from threadkeep.continuity.export.restore import Restored
    from threadkeep.notes.notebook import Notebook
    from threadkeep.remote.hub.joined import JoinedHistory


class Memory:
    """One store of agents' history. Safe to share between threads, and to open in many processes."""

    def __init__(self, settings: Settings, discover: bool) -> None:
        self._archive = Archive(settings.store)
        self._index = Index(settings.store, self._archive.is_read_only)
        self._discovers = discover
        self._overrides: dict[str, Json] = {}
        self._latest = Components(settings, self._archive, self._index, discover)
        self._file = self._archive.file()

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        env: Mapping[str, str] | None = None,
        discover: bool = True,
    ) -> Self:
        """Open the store at `path` or the configured one, creating it if need be.

        `env` replaces `os.environ` entirely. Without `discover`, no agent's folder is ever read.
        """
        store = None if path is None else os.fspath(path)
        return cls(load_settings(os.environ if env is None else env, store), discover)

    def close(self) -> None:
        self._index.close()
        self._archive.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def sync(self) -> SyncReport:
        """Archive and index whatever is new on disk. Returns when all of it is searchable."""
        return self._sync(None)

    def import_file(self, path: str | os.PathLike[str]) -> SyncReport:
        """Keep a ChatGPT or Claude export, or a file of `{role, content}` messages. Safe to repeat."""
        return self._import_file(path, None)

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        client: str | None = None,
        project: str | os.PathLike[str] | None = None,
        role: str | None = None,
        file: str | os.PathLike[str] | None = None,
        session: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        family: str | None = None,
        explain: bool = False,
    ) -> Results[Hit]:
        """Rank messages by the query's words. A "quoted phrase" is required.

        `file` keeps the sessions that touched that file. A date without a time is a whole local day.
        """
        filters = Filters(client, _text(project), role, _text(file), session, since, until, family)
        return self._past(self._owner).search(self._owner, query, limit, filters, explain=explain)

    def sessions(
        self,
        *,
        client: str | None = None,
        project: str | os.PathLike[str] | None = None,
        file: str | os.PathLike[str] | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
    ) -> Results[Session]:
        """Every session, sub-agents included, the most recently active first."""
        filters = Filters(client=client, project=_text(project), file=_text(file), since=since, until=until)
        return self._past(self._owner).sessions(self._owner, filters)

    def show(
        self, name: str, *, context: int | None = None, offset: int = 0, limit: int | None = None
    ) -> Transcript:
        """Read a session by any of its names, or by a hit's ref with `context` messages on each side."""
        return self._past(self._owner).read(self._owner, name, context, offset, limit)

    def family(self, session: str | None = None) -> Results[Session]:
        """Sessions with their edges as the agents' files have them now, with no need for a sync.

        With the name of a session, only its tree, from the top down.
        """
        return self._current.families.sessions(self._owner, session)

    def create_session(
        self,
        name: str,
        parent: "SessionHandle | str | None" = None,
        *,
        cwd: str | os.PathLike[str] | None = None,
    ) -> "SessionHandle":
        """Start a session for an agent of your own. Its name must be free among its siblings."""
        above = self.open_session(parent) if isinstance(parent, str) else parent
        spawner = SessionKey(above.client, above.id) if above else None
        key = self._current.families.kin(self._owner, spawner).spawn(
            name, cwd=cwd if cwd is None else os.path.abspath(cwd)
        )
        self._syncer.wrote()
        return self._handle(key)

    def open_session(self, name: str) -> "SessionHandle":
        """The handle of an existing session, as after a restart."""
        return self._handle(self._current.families.find(self._owner, name).key)

    @property
    def notes(self) -> "Notebook":
        return self._notebook(self._owner)

    def handoff(self, session: str, *, tokens: int = 1500) -> Brief:
        """A brief for carrying on with a session, with a ref for each thing that it quotes."""
        return self._current.continuity.brief(self._owner, session, tokens)

    def export(self, session: str, format: str = "markdown") -> str:
        """A whole session as "markdown", "html" or "jsonl", with secrets masked."""
        from threadkeep.continuity.export.documents import document

        return document(self.show(session), format)

    def restore(
        self, session: str, *, to: str | os.PathLike[str] | None = None, replace_damaged: bool = False
    ) -> "list[Restored]":
        """Put a session's files back, or under `to`. With `replace_damaged`, damaged ones are moved aside."""
        from threadkeep.continuity.export.restore import restore

        entry = self._current.history.resolve(self._owner, session)
        with self._archive.reading() as db:
            return restore(db, self._settings, entry, _text(to), replace_damaged)

    def forget(
        self,
        session: str | None = None,
        *,
        project: str | os.PathLike[str] | None = None,
        peer: str | None = None,
        text: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        with_forks: bool = False,
        dry_run: bool = False,
    ) -> Forgotten:
        """Erase one of: a session with its sub-agents, a project, a chat peer, a text, or a period."""
        from threadkeep.upkeep.forget.plan import Request

        request = Request(session, _text(project), peer, text, since, until, with_forks)
        store = self._current.store
        if self._current.is_signed_in():
            from threadkeep.remote.hub.forgetting import forget

            return forget(store, request, dry_run)
        return store.forgetter.forget(request, dry_run)._replace(warnings=store.left_on_hubs())

    def backup(self, folder: str | os.PathLike[str]) -> None:
        """Copy the store into a new or empty folder, which `open` then takes."""
        from threadkeep.upkeep.backup.copying import backup

        backup(self._settings, self._archive, os.fspath(folder))

    def rebuild(self) -> SyncReport:
        """Remake the messages, the families and the index from the archive alone."""
        return self._syncer.rebuild()

    def check(self) -> list[str]:
        """Read the whole store and list what is wrong with it. Empty when it is sound."""
        from threadkeep.upkeep.doctor.check import check

        return check(self._archive, self._index) + self._current.checkpoints.problems()

    @property
    def _current(self) -> Components:
        """The components for config.toml and the database as they are now."""
        earlier, file = self._latest.settings, self._archive.file()
        if file != self._file or is_outdated(earlier):
            settings = load_settings(earlier.env, earlier.store)._replace(**self._overrides)
            self._archive.upgrade()
            self._index.close()
            latest = Components(settings, self._archive, self._index, self._discovers)
            latest.syncer.wrote()
            self._latest, self._file = latest, file
        return self._latest

    @property
    def _settings(self) -> Settings:
        return self._current.settings

    @property
    def _owner(self) -> Scope:
        return self._current.owner

    @property
    def _syncer(self) -> Syncer:
        return self._current.syncer

    def _past(self, scope: Scope) -> "History | JoinedHistory":
        return self._current.joined(scope) or self._current.history

    def _notebook(self, scope: Scope) -> "Notebook":
        from threadkeep.notes.notebook import Notebook

        self._finish_forgetting()
        current = self._current
        if not current.asks_hub(scope):
            # A guest bundle stays out of the shared index.
            is_guest = current.settings.notes_dir == current.settings.guest_bundle
            return Notebook(current.settings, (lambda paths: None) if is_guest else self._notes_changed)
        from threadkeep.remote.hub.notebook import JoinedNotebook

        return JoinedNotebook(current.store, scope)

    def _notes_changed(self, paths: list[str]) -> None:
        self._syncer.notes_changed(paths)

    def _finish_forgetting(self) -> bool:
        """Complete a `forget` that was interrupted. False while one is still at work."""
        if self._is_forgetting() and not self._archive.is_read_only:
            self._current.store.forgetter.finish(timeout=0)
        return not self._is_forgetting()

    def _is_forgetting(self) -> bool:
        with self._archive.reading() as db:
            return get_meta(db, FORGETTING) is not None

    def _sync(self, observer: Observer | None) -> SyncReport:
        from threadkeep.upkeep.forget import retention

        if self._is_forgetting():
            self._current.store.forgetter.finish()
        retention.follow_rule(self._archive, self._settings.retention_days)
        report = self._syncer.sync(observer)
        is_clock_trusted = retention.check_clock(self._archive)
        if self._settings.retention_days:
            report = self._current.store.forgetter.expire(report, is_clock_trusted)
        if self._current.is_signed_in():
            from threadkeep.remote.hub.membership import deliver_queued

            deliver_queued(self._current.store)
        return report

    def _handle(self, key: SessionKey) -> "SessionHandle":
        from threadkeep.api.handle import SessionHandle

        return SessionHandle(key, self._archive, lambda: self._current)

    def _import_file(self, path: str | os.PathLike[str], observer: Observer | None) -> SyncReport:
        from threadkeep.agents.imports.files import import_source

        with import_source(os.fspath(path), self._settings.store, self._settings.record_limit_mb) as source:
            return self._syncer.take([source], observer)


def _text(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.fspath(path)
