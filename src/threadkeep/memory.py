"""The facade that every front end calls."""

import os
from collections.abc import Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

from threadkeep.archive.database import FORGETTING, Archive, get_meta
from threadkeep.config import HUB_LOGIN, Settings, load_settings
from threadkeep.history import History
from threadkeep.model import Brief, Forgotten, Hit, Results, Session, SessionKey, SyncReport, Transcript
from threadkeep.scope import Scope
from threadkeep.search.filters import Filters, Moment
from threadkeep.search.index import Index
from threadkeep.sync.batches import Observer
from threadkeep.sync.run import Syncer

# Imported when first used, so that a search loads none of them.
if TYPE_CHECKING:
    from threadkeep.checkpoints.store import Checkpoints
    from threadkeep.continuity import Continuity
    from threadkeep.export.restore import Restored
    from threadkeep.families import Families
    from threadkeep.forget.run import Forgetter
    from threadkeep.handle import SessionHandle
    from threadkeep.notes.notebook import Notebook
    from threadkeep.remote.hub.joined import JoinedHistory
    from threadkeep.remote.store import Store


class Memory:
    """One store of agents' history. Safe to share between threads, and to open in many processes."""

    def __init__(self, settings: Settings, discover: bool) -> None:
        self._settings = settings
        self._archive = Archive(settings.store)
        self._index = Index(settings.store)
        self._syncer = Syncer(settings, self._archive, self._index, discover)
        self._history = History(
            settings,
            self._archive,
            self._index,
            self._syncer,
            lambda name: self._families.find(self._owner, name).session,
        )
        self._owner = Scope(settings)
        self._discovers = discover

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
        return self._families.sessions(self._owner, session)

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
        key = self._families.kin(self._owner, spawner).spawn(
            name, cwd=cwd if cwd is None else os.path.abspath(cwd)
        )
        self._syncer.wrote()
        return self._handle(key)

    def open_session(self, name: str) -> "SessionHandle":
        """The handle of an existing session, as after a restart."""
        return self._handle(self._families.find(self._owner, name).key)

    @property
    def notes(self) -> "Notebook":
        return self._notebook(self._owner)

    def handoff(self, session: str, *, tokens: int = 1500) -> Brief:
        """A brief for carrying on with a session, with a ref for each thing that it quotes."""
        return self._continuity.brief(self._owner, session, tokens)

    def export(self, session: str, format: str = "markdown") -> str:
        """A whole session as "markdown", "html" or "jsonl", with secrets masked."""
        from threadkeep.export.documents import document

        return document(self.show(session), format)

    def restore(
        self, session: str, *, to: str | os.PathLike[str] | None = None, replace_damaged: bool = False
    ) -> "list[Restored]":
        """Put a session's files back, or under `to`. With `replace_damaged`, damaged ones are moved aside."""
        from threadkeep.export.restore import restore

        entry = self._history.resolve(self._owner, session)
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
        from threadkeep.forget.plan import Request

        request = Request(session, _text(project), peer, text, since, until, with_forks)
        if self._is_signed_in():
            from threadkeep.remote.hub.forgetting import forget

            return forget(self._store, request, dry_run)
        return self._forgetter().forget(request, dry_run)._replace(warnings=self._store.left_on_hubs())

    def backup(self, folder: str | os.PathLike[str]) -> None:
        """Copy the store into a new or empty folder, which `open` then takes."""
        from threadkeep.backup.copying import backup

        backup(self._settings, self._archive, os.fspath(folder))

    def rebuild(self) -> SyncReport:
        """Remake the messages, the families and the index from the archive alone."""
        return self._syncer.rebuild()

    def check(self) -> list[str]:
        """Read the whole store and list what is wrong with it. Empty when it is sound."""
        from threadkeep.doctor.check import check

        return check(self._archive, self._index) + self._checkpoints.problems()

    @cached_property
    def _families(self) -> "Families":
        from threadkeep.families import Families

        return Families(self._settings, self._archive, self._syncer, self._discovers)

    @cached_property
    def _checkpoints(self) -> "Checkpoints":
        from threadkeep.checkpoints.store import Checkpoints

        return Checkpoints(self._settings)

    @cached_property
    def _continuity(self) -> "Continuity":
        from threadkeep.continuity import Continuity

        return Continuity(self._settings, self._archive, self._syncer, self._history, self._joined)

    @cached_property
    def _store(self) -> "Store":
        from threadkeep.remote.store import Store

        return Store(self._settings, self._archive, self._syncer)

    def _forgetter(self) -> "Forgetter":
        from threadkeep.forget.run import Forgetter

        return Forgetter(self._settings, self._archive, self._syncer)

    def _is_signed_in(self) -> bool:
        """Asked each time, so that a running server follows a login or a logout."""
        return os.path.lexists(os.path.join(self._settings.store, HUB_LOGIN))

    def _asks_hub(self, scope: Scope) -> bool:
        """An agent that is confined to a conversation stays on this machine."""
        return bool(self._settings.hub_patience_ms) and not scope.conversation and self._is_signed_in()

    def _joined(self, scope: Scope) -> "JoinedHistory | None":
        if not self._asks_hub(scope):
            return None
        from threadkeep.remote.hub.joined import JoinedHistory

        return JoinedHistory(self._history, self._store)

    def _past(self, scope: Scope) -> "History | JoinedHistory":
        return self._joined(scope) or self._history

    def _notebook(self, scope: Scope) -> "Notebook":
        if not self._asks_hub(scope):
            return self._own_notebook
        from threadkeep.remote.hub.notebook import JoinedNotebook

        return JoinedNotebook(self._store, scope)

    @cached_property
    def _own_notebook(self) -> "Notebook":
        from threadkeep.notes.notebook import Notebook

        return Notebook(self._settings, self._syncer.notes_changed)

    def _is_forgetting(self) -> bool:
        with self._archive.reading() as db:
            return get_meta(db, FORGETTING) is not None

    def _sync(self, observer: Observer | None) -> SyncReport:
        if self._is_forgetting():
            self._forgetter().finish()
        report = self._syncer.sync(observer)
        if self._settings.retention_days:
            self._forgetter().apply_retention()
        if self._is_signed_in():
            from threadkeep.remote.hub.membership import deliver_queued

            deliver_queued(self._store)
        return report

    def _handle(self, key: SessionKey) -> "SessionHandle":
        from threadkeep.handle import SessionHandle

        kin = partial(self._families.kin, self._owner)
        return SessionHandle(key, self._archive, kin, self._checkpoints, self._syncer.wrote)

    def _import_file(self, path: str | os.PathLike[str], observer: Observer | None) -> SyncReport:
        from threadkeep.clients.imports.files import import_source

        with import_source(os.fspath(path), self._settings.store, self._settings.record_limit_mb) as source:
            return self._syncer.take([source], observer)


def _text(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.fspath(path)
