"""Reading the store within one scope: what the owner and an agent both do."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from threadkeep.access.resolver import not_found, resolve
from threadkeep.access.scope import Conversation, Identity, Scope, agent_scope
from threadkeep.agents import CLIENTS
from threadkeep.archive import catalog, gaps, indexed_notes, messages, queue
from threadkeep.archive.catalog import Entry, Place
from threadkeep.archive.database import Archive, Connection
from threadkeep.archive.messages import Loader, Row
from threadkeep.base.errors import BadRequest, NotFound, OutOfReach, StoreError
from threadkeep.base.model import (
    NOTE_PREFIX,
    Hit,
    Message,
    Results,
    Session,
    Transcript,
    count_text,
    size_text,
    to_datetime,
    to_milliseconds,
)
from threadkeep.base.settings import Settings
from threadkeep.fs.encoding import well_formed
from threadkeep.search.engine import Search, Stores
from threadkeep.search.filters import Filters, Selection, select
from threadkeep.search.index import Index, IndexDamaged
from threadkeep.search.query import parse_query
from threadkeep.search.results import NO_TERMS, RESPELLED
from threadkeep.search.secret_queries import HOLDS_SECRET, MAY_BE_SECRET, may_be_secret, without_secrets
from threadkeep.sync.run import Syncer

if TYPE_CHECKING:
    from threadkeep.notes.note import Note

_Answer = TypeVar("_Answer")
_MOST_HITS = 100_000
_LOOKED_AT = 50  # The best hits of all projects, to say which others have any.


class History:
    def __init__(
        self,
        settings: Settings,
        archive: Archive,
        index: Index,
        syncer: Syncer,
        find_unsynced: Callable[[str], Session] | None = None,
    ) -> None:
        self._find_unsynced = find_unsynced
        self._settings, self._archive, self._index, self._syncer = settings, archive, index, syncer

    def search(
        self,
        scope: Scope,
        query: str,
        limit: int,
        filters: Filters,
        own_only: bool = False,
        explain: bool = False,
    ) -> Results[Hit]:
        """With `own_only`, matches in other projects are left out, and named in a warning."""
        if limit < 1:
            raise BadRequest(f"The limit is {limit}", "Ask for at least one hit")
        parsed, limit = parse_query(query if query.strip() else filters.file or ""), min(limit, _MOST_HITS)
        with self._archive.reading() as db:
            harmless = without_secrets(query, self._syncer.masker(db))
        parsed = parsed if harmless is query else parse_query(harmless)
        unsettled = self._syncer.settle()

        def run(db: Connection) -> Results[Hit]:
            selection, searcher = select(db, filters, scope), self._index.searcher(db)
            own = _own_part(db, selection, scope) if own_only else selection
            results: Results[Hit] = Results()
            if not parsed.terms and harmless is query:
                results.warnings.append(NO_TERMS)
            elif parsed.terms and searcher:
                stores = Stores(
                    db,
                    searcher,
                    self._syncer.masker(db),
                    self._read_note,
                    self._syncer.semantic,
                )
                search = Search(stores, parsed, own, explain)
                results = search.hits(limit)
                best = Search(stores, parsed, selection).rows(_LOOKED_AT) if own != selection else []
                if others := [row for row in best if not own.has(row)]:
                    results.warnings.append(_elsewhere(db, others))
                elif not results and not results.warnings and (respelled := search.respelled()):
                    results = Search(stores, respelled, own, explain).hits(limit)
                    if results:
                        results.warnings.append(RESPELLED)
            if harmless is not query or (not results and may_be_secret(query)):
                results.warnings.append(MAY_BE_SECRET if harmless is query else HOLDS_SECRET)
            results.warnings += [*unsettled, *_warnings(db)]
            return results

        return self._healing(run)

    def sessions(self, scope: Scope, filters: Filters, own_only: bool = False) -> Results[Session]:
        self._syncer.settle()
        with self._archive.reading() as db:
            selection = select(db, filters, scope)
            selection = _own_part(db, selection, scope) if own_only else selection
            chosen = (entry.session for entry in catalog.entries(db) if selection.has(entry.row))
            return Results((session for session in chosen if _overlaps(session, selection)), _warnings(db))

    def read(
        self, scope: Scope, name: str, context: int | None, offset: int, limit: int | None
    ) -> Transcript:
        """`name` is a session's, or a message's ref, which `context` messages then surround."""
        if offset < 0 or min(context or 0, limit or 0) < 0:
            raise BadRequest("A count of messages is negative", "Use 0 or more")
        self._syncer.settle()
        with self._archive.reading() as db:
            if name.startswith(NOTE_PREFIX):
                return self._note_as_transcript(db, scope, name)
            entry, target = _locate(db, name, scope.rows(db))
            if target and context is not None:
                position = messages.position_of(db, target)
                offset = max(position - context, 0)
                limit = position + context + 1 - offset
            loader = Loader(db, self._syncer.masker(db))
            rows = messages.in_session(db, entry.row, offset, limit)
            loaded = [_load_or_explain(loader, row) for row in rows]
            warnings = gaps.session_warnings(db, entry.row)
            return Transcript(entry.session, loaded, offset, _resume_command(db, entry), warnings)

    def resolve(self, scope: Scope, name: str) -> Entry:
        """The session that a name or a ref leads to."""
        self._syncer.settle()
        with self._archive.reading() as db:
            return _locate(db, name, scope.rows(db))[0]

    def agent_scope(self, settings: Settings, identity: Identity) -> Scope:
        """On a gateway, the conversation that a call comes from confines it. Without one it is refused."""
        with self._archive.reading() as db:
            conversation = identity.conversation
            if conversation is None and (identity.is_gateway or identity.is_pinned):
                if not identity.session:
                    raise BadRequest("This call names no conversation", "Call through the threadkeep plugin")
                own = self._own_session(db, identity.session)
                conversation = Conversation(own.client, own.channel, own.peer) if own.peer else None
            return agent_scope(db, settings, identity.folder, conversation)

    def _own_session(self, db: Connection, name: str) -> Session:
        """A session that has only just begun is in no sync yet."""
        with suppress(NotFound):
            return resolve(db, name, None).session
        with suppress(NotFound):
            if self._find_unsynced:
                return self._find_unsynced(name)
        raise OutOfReach(
            f"The calling session {name!r} is unknown", "Give `--session` an id or key that exists"
        )

    def _read_note(self, path: str) -> "Note":
        from threadkeep.notes.bundle import load_note

        return load_note(self._settings, path)

    def _note_as_transcript(self, db: Connection, scope: Scope, ref: str) -> Transcript:
        """So that whatever reads a hit can read a note."""
        from threadkeep.notes.paths import note_path

        try:
            note = self._read_note(note_path(ref))
        except NotFound:
            raise not_found(ref) from None
        client, channel, peer = note.conversation or ("", None, None)
        if not scope.admits(Place(0, client, note.project, note.project, None, channel, peer)):
            raise not_found(ref)
        title, body = (self._syncer.masker(db).mask(well_formed(text)) for text in (note.title, note.body))
        named = (note.path, "note", None, None, title, note.project, note.project, "root", None, 0)
        path = self._settings.notes_dir + note.path
        session = Session._make((*named, note.time, note.time, path, 1, True, channel, peer, *[None] * 4))
        message = Message(
            ref, "assistant" if note.session else "user", f"note, version {note.version}", note.time, body
        )
        return Transcript(session, [message], 0, None)

    def _healing(self, run: Callable[[Connection], _Answer]) -> _Answer:
        try:
            with self._archive.reading() as db:
                return run(db)
        except IndexDamaged as damage:
            self._syncer.rebuild(damaged=damage.generation)
        with self._archive.reading() as db:
            return run(db)


def _own_part(db: Connection, selection: Selection, scope: Scope) -> Selection:
    """A selection's part in the agent's own project."""
    if scope.project is None or scope.conversation:
        return selection
    return selection._replace(rows=set(filter(selection.has, scope.own_rows(db))))


def _elsewhere(db: Connection, rows: list[int]) -> str:
    projects = {place.row: place.project for place in indexed_notes.places(db)}
    projects |= {row: entry.session.project for row in set(rows) if (entry := catalog.entry(db, row))}
    names = list(dict.fromkeys(projects.get(row) or "no project" for row in rows))
    listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
    return f"Other projects have matches too: {listed}. Ask for all projects to see them."


def _overlaps(session: Session, selection: Selection) -> bool:
    return selection.is_timeless or (
        to_milliseconds(session.started) <= selection.until
        and to_milliseconds(session.updated) >= selection.since
    )


def _locate(db: Connection, name: str, visible: set[int] | None) -> tuple[Entry, Row | None]:
    row = messages.by_ref(db, name.strip())
    if row and (visible is None or row.session in visible) and (entry := catalog.entry(db, row.session)):
        return entry, row
    return resolve(db, name, visible), None


def _load_or_explain(loader: Loader, row: Row) -> Message:
    """Damage costs its own messages, not the whole session."""
    try:
        return loader.load(row)
    except StoreError as error:
        return Message(messages.ref_text(row.ref), row.role, "damaged", to_datetime(row.time), f"[{error}]")


def _resume_command(db: Connection, entry: Entry) -> str | None:
    """A sub-agent that cannot be resumed by itself is reached through its parent."""
    import shlex

    if entry.session.machine:
        return None
    command = CLIENTS[entry.session.client].resume(entry.session)
    if command is None:
        parent = catalog.entry(db, entry.parent) if entry.parent else None
        return parent and _resume_command(db, parent)
    folder = f"cd {shlex.quote(entry.session.cwd)} && " if entry.session.cwd else ""
    return folder + shlex.join(command)


def _warnings(db: Connection) -> list[str]:
    warnings = []
    if backlog := queue.backlog_bytes(db):
        warnings.append(f"{size_text(backlog)} of history is not searchable yet.")
    if found := gaps.all_gaps(db):
        files = count_text(len({gap.path for gap in found}), "file")
        warnings.append(
            f"Some history is not searchable, in {files}; `threadkeep doctor` says which and why."
        )
    return warnings
