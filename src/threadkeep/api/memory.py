"""The public face of a store, for its owner."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Self, TypedDict, Unpack

from threadkeep.api import maintenance
from threadkeep.api.store import Store
from threadkeep.api.view import LiveView, View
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
from threadkeep.base.settings import Settings, load_settings
from threadkeep.search.filters import Filters, Moment, Names, Paths
from threadkeep.search.request import Query

# Imported when first used, so that a search loads none of them.
if TYPE_CHECKING:
    from threadkeep.api.handle import SessionHandle
    from threadkeep.continuity.export.restore import Restored
    from threadkeep.notes.notebook import Notebook
    from threadkeep.work.results import Attribution, FileVersion, Fix


class Narrowing(TypedDict, total=False):
    """The filters of `Memory.sessions`, as keywords."""

    client: Names | None
    project: Paths | None
    file: Paths | None
    since: Moment | None
    until: Moment | None
    branch: Names | None
    model: Names | None


class Memory:
    """One store of agents' history. Safe to share between threads, and to open in many processes."""

    def __init__(self, settings: Settings, discover: bool) -> None:
        self._store = Store(settings, discover)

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
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def sync(self) -> SyncReport:
        """Archive and index whatever is new on disk. Returns when all of it is searchable."""
        return self._store.sync()

    def import_file(self, path: str | os.PathLike[str]) -> SyncReport:
        """Keep a chat service's data export, or a file of `{role, content}` messages. Safe to repeat."""
        return self._store.import_file(os.fspath(path))

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        client: Names | None = None,
        project: Paths | None = None,
        role: Names | None = None,
        file: Paths | None = None,
        session: Names | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        family: Names | None = None,
        explain: bool = False,
        branch: Names | None = None,
        model: Names | None = None,
        sort: str = "best",
    ) -> Results[Hit]:
        """Rank messages by the query's words. A "quoted phrase" is required.

        `file` keeps the sessions that touched that file. A date without a time is a whole local day.
        A sequence means any of its values. The `sort` "newest" gives the good matches, the newest first.
        """
        filters = Filters.of(
            client=client,
            project=project,
            role=role,
            file=file,
            session=session,
            since=since,
            until=until,
            family=family,
            branch=branch,
            model=model,
        )
        return self._view.search(Query(query, filters, limit, explain=explain, sort=sort))

    def sessions(
        self,
        *,
        client: Names | None = None,
        project: Paths | None = None,
        file: Paths | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        branch: Names | None = None,
        model: Names | None = None,
    ) -> Results[Session]:
        """Every session, sub-agents included, the most recently active first."""
        filters = Filters.of(
            client=client, project=project, file=file, since=since, until=until, branch=branch, model=model
        )
        return self._view.sessions(Query(filters=filters))

    def show(
        self, name: str, *, context: int | None = None, offset: int = 0, limit: int | None = None
    ) -> Transcript:
        """Read a session by any of its names, or by a hit's ref with `context` messages on each side."""
        return self._view.read(name, context, offset, limit)

    def why(
        self,
        path: str | os.PathLike[str],
        line: int | None = None,
        *,
        limit: int = 5,
        **filters: "Unpack[Narrowing]",
    ) -> "Results[Attribution]":
        """The edits that wrote a line, a file or a commit, the best first, each with its request.

        `path` may also be `FILE:LINE` or a commit's hash. The filters are those of `sessions`.
        """
        return self._view.work.why(Query(os.fspath(path), _narrowed(filters), limit), line)

    def fixes(self, error: str, *, limit: int = 3, **filters: "Unpack[Narrowing]") -> "Results[Fix]":
        """What made an error go away before, the best first. `error` may be a command's whole output."""
        return self._view.work.fixes(Query(error, _narrowed(filters), limit))

    def versions(
        self, path: str | os.PathLike[str], **filters: "Unpack[Narrowing]"
    ) -> "Results[FileVersion]":
        """Each state of a file that the history holds, the earliest first, with its text."""
        return self._view.work.versions(Query(os.fspath(path), _narrowed(filters)))

    def family(self, session: str | None = None) -> Results[Session]:
        """Sessions with their edges as the agents' files have them now, with no need for a sync.

        With the name of a session, only its tree, from the top down.
        """
        return self._view.families.sessions(session)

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
        key = self._view.families.relatives(spawner).spawn(
            name, cwd=cwd if cwd is None else os.path.abspath(cwd)
        )
        self._store.syncer.wrote()
        return self._handle(key)

    def open_session(self, name: str) -> "SessionHandle":
        """The handle of an existing session, as after a restart."""
        return self._handle(self._view.families.find(name).key)

    @property
    def notes(self) -> "Notebook":
        return self._view.notes

    def handoff(self, session: str, *, tokens: int = 1500) -> Brief:
        """A brief for carrying on with a session, with a ref for each thing that it quotes."""
        return self._view.brief(session, tokens)

    def export(self, session: str, format: str = "markdown") -> str:
        """A whole session as "markdown", "html" or "jsonl", with secrets masked."""
        from threadkeep.continuity.export.documents import document

        return document(self.show(session), format)

    def restore(
        self, session: str, *, to: str | os.PathLike[str] | None = None, replace_damaged: bool = False
    ) -> "list[Restored]":
        """Put a session's files back, or under `to`. With `replace_damaged`, damaged ones are moved aside."""
        return maintenance.restore(self._store, session, _text(to), replace_damaged)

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

        request = Request(
            session=session,
            project=_text(project),
            peer=peer,
            text=text,
            since=since,
            until=until,
            with_forks=with_forks,
        )
        return maintenance.forget(self._store, request, dry_run)

    def backup(self, folder: str | os.PathLike[str]) -> None:
        """Copy the store into a new or empty folder, which `open` then takes."""
        from threadkeep.upkeep.backup.copying import backup

        backup(self._store.settings, self._store.archive, os.fspath(folder))

    def rebuild(self) -> SyncReport:
        """Remake the messages, the families and the index from the archive alone."""
        return self._store.syncer.rebuild()

    def check(self) -> list[str]:
        """Read the whole store and list what is wrong with it. Empty when it is sound."""
        return maintenance.check(self._store)

    @property
    def _view(self) -> View:
        return LiveView(self._store)

    def _handle(self, key: SessionKey) -> "SessionHandle":
        from threadkeep.api.handle import SessionHandle

        return SessionHandle(key, self._store)


def _narrowed(filters: Narrowing) -> Filters:
    # A misspelt filter must not pass for an answer.
    for unknown in filters.keys() - Narrowing.__annotations__.keys():
        raise TypeError(f"There is no filter {unknown!r}. Use only: {', '.join(Narrowing.__annotations__)}")
    given: dict[str, Json] = dict(filters)
    return Filters.of(**given)


def _text(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.fspath(path)
