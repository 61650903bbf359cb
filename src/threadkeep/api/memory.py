"""The public face of a store, for its owner."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Self, TypedDict, Unpack

from threadkeep.api import maintenance
from threadkeep.api.store import Store
from threadkeep.api.view import LiveView, View
from threadkeep.base.arguments import Named, path_text, require, session_name, session_names
from threadkeep.base.errors import BadRequest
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
    from threadkeep.activity.results import SessionDay, UsageReport
    from threadkeep.api.handle import SessionHandle
    from threadkeep.api.toolbox import Toolbox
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
        require(Mapping | None, env=env)
        return cls(load_settings(os.environ if env is None else env, _path("path", path)), discover)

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
        return self._store.import_file(path_text("path", path))

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        client: Names | None = None,
        project: Paths | None = None,
        role: Names | None = None,
        file: Paths | None = None,
        session: Named | Sequence[Named] | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        family: Named | Sequence[Named] | None = None,
        explain: bool = False,
        branch: Names | None = None,
        model: Names | None = None,
        sort: str = "best",
    ) -> Results[Hit]:
        """Rank messages by the query's words. A "quoted phrase" is required.

        `file` keeps the sessions that touched that file. A date without a time is a whole local day, and a
        timedelta is an age. A sequence means any of its values.
        The `sort` "newest" gives the good matches, the newest first.
        """
        require(str, query=query, sort=sort)
        require(int, limit=limit)
        filters = Filters.of(
            client=client,
            project=project,
            role=role,
            file=file,
            session=session_names(session),
            since=since,
            until=until,
            family=session_names(family),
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
        self, name: Named, *, context: int | None = None, offset: int = 0, limit: int | None = None
    ) -> Transcript:
        """Read a session by any of its names, or by a hit's ref with `context` messages on each side."""
        require(int | None, context=context, limit=limit)
        require(int, offset=offset)
        return self._view.read(session_name(name), context, offset, limit)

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
        require(int | None, line=line)
        require(int, limit=limit)
        return self._view.work.why(Query(path_text("path", path), _narrowed(filters), limit), line)

    def fixes(self, error: str, *, limit: int = 3, **filters: "Unpack[Narrowing]") -> "Results[Fix]":
        """What made an error go away before, the best first. `error` may be a command's whole output."""
        require(str, error=error)
        require(int, limit=limit)
        return self._view.work.fixes(Query(error, _narrowed(filters), limit))

    def versions(
        self, path: str | os.PathLike[str], **filters: "Unpack[Narrowing]"
    ) -> "Results[FileVersion]":
        """Each state of a file that the history holds, the earliest first, with its text."""
        return self._view.work.versions(Query(path_text("path", path), _narrowed(filters)))

    def usage(self, by: str = "day", *, mine: bool = False, **filters: "Unpack[Narrowing]") -> "UsageReport":
        """Tokens and cost, by "day", "week", "month", "project", "model", "agent", "session", "author".

        With `mine`, what teammates share on a hub is left out, as in `recap`.
        """
        return self._view.work.usage(_narrowed(filters), by, mine)

    def recap(self, *, mine: bool = False, **filters: "Unpack[Narrowing]") -> "Results[SessionDay]":
        """What each session did on each day. With no `since`, on the last day of work and today."""
        return self._view.work.recap(_narrowed(filters), mine)

    def family(self, session: Named | None = None) -> Results[Session]:
        """Sessions with their edges as the agents' files have them now, with no need for a sync.

        With the name of a session, only its tree, from the top down.
        """
        return self._view.families.sessions(None if session is None else session_name(session))

    def create_session(
        self,
        name: str,
        parent: Named | None = None,
        *,
        cwd: str | os.PathLike[str] | None = None,
        exist_ok: bool = False,
    ) -> "SessionHandle":
        """Start a session for an agent of your own.

        Its name must be free among its siblings. With `exist_ok`, the one that has it is opened instead.
        """
        require(str, name=name)
        spawner = None if parent is None else self._view.families.find(session_name(parent)).key
        folder = None if cwd is None else os.path.abspath(path_text("cwd", cwd))
        key = self._view.families.relatives(spawner).spawn(name, cwd=folder, exist_ok=exist_ok)
        self._store.syncer.wrote()
        return self._handle(key)

    def open_session(self, name: Named) -> "SessionHandle":
        """The handle of an existing session, as after a restart."""
        return self._handle(self._view.families.find(session_name(name)).key)

    def tools(self, project: str | os.PathLike[str] = ".", session: Named | None = None) -> "Toolbox":
        """The MCP tools, for an agent of your own that runs in the folder `project`, as that `session`."""
        from threadkeep.access.identity import Identity
        from threadkeep.api.toolbox import Toolbox

        name = None if session is None else str(self._view.families.find(session_name(session)).key)
        folder = os.path.abspath(path_text("project", project))
        return Toolbox(self._store, Identity(folder, name, is_pinned=bool(name)))

    @property
    def notes(self) -> "Notebook":
        return self._view.notes

    def handoff(self, session: Named, *, tokens: int = 1500) -> Brief:
        """A brief for carrying on with a session, with a ref for each thing that it quotes."""
        require(int, tokens=tokens)
        return self._view.brief(session_name(session), tokens)

    def export(self, session: Named, format: str = "markdown") -> str:
        """A whole session as "markdown", "html" or "jsonl", with secrets masked."""
        from threadkeep.continuity.export.documents import document

        return document(self.show(session), str(format))

    def restore(
        self, session: Named, *, to: str | os.PathLike[str] | None = None, replace_damaged: bool = False
    ) -> "list[Restored]":
        """Put a session's files back, or under `to`. With `replace_damaged`, damaged ones are moved aside."""
        return maintenance.restore(self._store, session_name(session), _path("to", to), replace_damaged)

    def forget(
        self,
        session: Named | None = None,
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

        require(str | None, peer=peer, text=text)
        request = Request(
            session=None if session is None else session_name(session),
            project=_path("project", project),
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

        backup(self._store.settings, self._store.archive, path_text("folder", folder))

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
        raise BadRequest(f"There is no filter {unknown!r}", f"Use: {', '.join(Narrowing.__annotations__)}")
    given: dict[str, Json] = dict(filters)
    return Filters.of(**given)


def _path(name: str, given: object) -> str | None:
    return None if given is None else path_text(name, given)
