"""This machine's history, as one scope sees it."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from threadkeep.access.resolver import locate, not_found, resolve
from threadkeep.access.scope import Scope
from threadkeep.api.store import Store
from threadkeep.archive import catalog, exchanges, gaps, indexed_notes, messages, queue, versions
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row
from threadkeep.base.errors import AmbiguousName, BadRequest, NotFound, StoreError
from threadkeep.base.model import (
    NOTE_PREFIX,
    Brief,
    Hit,
    Message,
    Results,
    Session,
    Transcript,
    count_text,
    size_text,
    to_datetime,
)
from threadkeep.derive.loading import Loader
from threadkeep.fs.encoding import well_formed
from threadkeep.search.engine import NO_TERMS
from threadkeep.search.filters import select, unknown_warnings
from threadkeep.search.hits import note_transcript
from threadkeep.search.index import IndexDamaged
from threadkeep.search.local import LocalSearch, Snapshot, read_note
from threadkeep.search.query import Parsed, parse_query
from threadkeep.search.request import Query
from threadkeep.search.secret_queries import HOLDS_SECRET, MAY_BE_SECRET, may_be_secret, without_secrets
from threadkeep.search.selection import FilterValue, Selection

if TYPE_CHECKING:
    from threadkeep.derive.work import SessionWork

_Item = TypeVar("_Item")
_MOST_HITS = 100_000
_LOOKED_AT = 50  # The best hits of all projects, to say which others have any.


class LocalResults(Results[_Item]):
    """Results that know which of their warnings are about `unknown` values, which a hub may yet have.

    A listing that had `enough` counts what it has `omitted`: other sessions, and sub-agents.
    """

    def __init__(
        self,
        items: Iterable[_Item],
        warnings: Iterable[str],
        unknown: dict[FilterValue, str],
        omitted: tuple[int, int] = (0, 0),
    ) -> None:
        super().__init__(items, [*unknown.values(), *warnings])
        self.unknown, self.omitted = unknown, omitted


class LocalCorpus:
    """A `Corpus` that only reads: it takes no lock, and raises `IndexDamaged` rather than mend the index."""

    def __init__(self, store: Store, scope: Scope) -> None:
        self._archive, self._index, self._syncer, self._scope = (
            store.archive,
            store.index,
            store.syncer,
            scope,
        )

    def search(self, query: Query) -> LocalResults[Hit]:
        parsed = query.parsed()
        with self._archive.reading() as db:
            harmless = without_secrets(query.text, self._syncer.masker(db))
            has_secret = harmless is not query.text
            selection, own = self._selections(db, query)
            hits = self._hits(db, query, parse_query(harmless) if has_secret else parsed, selection, own)
            if has_secret:
                hits.warnings.append(HOLDS_SECRET)
            elif not parsed.terms:
                hits.warnings.append(NO_TERMS)
            if not (has_secret or hits) and may_be_secret(query.text):
                hits.warnings.append(MAY_BE_SECRET)
            warnings = [*hits.warnings, *_missing_history(db, query, own, parsed)]
            return LocalResults(hits, warnings, unknown_warnings(db, selection, self._scope))

    def sessions(self, query: Query) -> LocalResults[Session]:
        with self._archive.reading() as db:
            _, selection = self._selections(db, query)
            since, until = (
                (-selection.until, selection.until)
                if selection.is_timeless
                else (selection.since, selection.until)
            )
            entries, omitted = catalog.latest_entries(db, selection.rows, since, until, query.enough)
            warnings = _missing_history(db, query, selection, None)
            unknown = unknown_warnings(db, selection, self._scope)
            return LocalResults((entry.session for entry in entries), warnings, unknown, omitted)

    def warnings(self, query: Query) -> list[str]:
        """Those that `sessions` would give, without the listing."""
        with self._archive.reading() as db:
            _, selection = self._selections(db, query)
            unknown = unknown_warnings(db, selection, self._scope)
            return [*unknown.values(), *_missing_history(db, query, selection, None)]

    def read(
        self, name: str, context: int | None = None, offset: int = 0, limit: int | None = None
    ) -> Transcript:
        from threadkeep.api.resumption import resumption

        if offset < 0 or min(context or 0, limit or 0) < 0:
            raise BadRequest("A count of messages is negative", "Use 0 or more")
        with self._archive.reading() as db:
            if name.startswith(NOTE_PREFIX):
                return self._read_note(db, name)
            try:
                entry, target = locate(db, name, self._scope.rows(db))
            except NotFound:
                return self._read_note(db, name)
            if target and context is not None:
                position = messages.position_of(db, target)
                offset = max(position - context, 0)
                limit = position + context + 1 - offset
            loader = Loader(db, self._syncer.masker(db))
            rows = messages.in_session(db, entry.row, offset, limit)
            resume = resumption(db, self._scope.settings, entry)
            return Transcript(
                session=entry.session,
                messages=[_load_or_explain(loader, row) for row in rows],
                offset=offset,
                resume=resume.command,
                no_resume=resume.obstacle,
                warnings=gaps.session_warnings(db, entry.row),
            )

    def work(self, name: str) -> "SessionWork":
        from threadkeep.derive.work import session_work

        entry = self.resolve(name)
        with self._archive.reading() as db:
            return session_work(db, self._syncer.masker(db), entry.row, self._scope.rows(db))

    def brief(self, name: str, tokens: int) -> Brief:
        from threadkeep.continuity.handoff.make import make_brief

        entry = self.resolve(name)
        with self._archive.reading() as db:
            brief = make_brief(db, self._syncer.masker(db), entry.key, self._scope.rows(db), tokens)
            warnings = gaps.session_warnings(db, entry.row)
        if brief is None:
            raise NotFound(f"{name!r} has no messages", "Name another session")
        return Brief(brief, warnings)

    def resolve(self, name: str) -> Entry:
        """The session that a name or a ref leads to."""
        with self._archive.reading() as db:
            return resolve(db, name, self._scope.rows(db))

    def _selections(self, db: Connection, query: Query) -> tuple[Selection, Selection]:
        """What the filters select, and the part of it that the query asks about."""
        selection = select(db, query.filters, self._scope)
        return selection, _own_part(db, selection, self._scope) if query.own_only else selection

    def _hits(
        self, db: Connection, query: Query, parsed: Parsed, selection: Selection, own: Selection
    ) -> Results[Hit]:
        scope, limit, searcher = self._scope, min(query.limit, _MOST_HITS), self._index.searcher(db)
        if not (parsed.terms and searcher):
            return Results()
        snapshot = Snapshot(
            settings=scope.settings,
            db=db,
            searcher=searcher,
            masker=self._syncer.masker(db),
            semantic=self._syncer.semantic,
        )
        search = LocalSearch(snapshot, parsed, own, query.explain, _in_context(db, query))
        best = LocalSearch(snapshot, parsed, selection).rows(_LOOKED_AT) if own != selection else []
        if not (others := [row for row in best if not own.has(row)]):
            return search.hits_or_nearest(limit)
        hits = search.hits(limit)
        hits.warnings.append(_elsewhere(db, others))
        return hits

    def _read_note(self, db: Connection, name: str) -> Transcript:
        """A title means a note of the agent's own project, if one has it."""
        from threadkeep.notes.lookup import NoteLookup, is_in_scope, is_own, path_within

        scope, masker = self._scope, self._syncer.masker(db)
        choices = [partial(is_own, scope)] if scope.folder else []
        try:
            path = path_within(
                NoteLookup(db, scope.settings), scope, name, *choices, partial(is_in_scope, scope)
            )
            note, session = read_note(scope.settings, masker, path)
        except (NotFound, BadRequest) as error:
            if isinstance(error, BadRequest) and name.startswith(NOTE_PREFIX):
                raise
            raise not_found(name) from None
        if not is_in_scope(scope, note):
            raise not_found(name)
        return note_transcript(note, note.ref, session, masker.mask(well_formed(note.body)))


class LiveCorpus(LocalCorpus):
    """One that first has the store index what was just handed to it, and has it mend a damaged index."""

    def search(self, query: Query) -> LocalResults[Hit]:
        unsettled = self._syncer.settle()
        try:
            hits = super().search(query)
        except IndexDamaged as damage:
            self._syncer.rebuild(damaged=damage.generation)
            hits = super().search(query)
        hits.warnings += unsettled
        return hits

    def sessions(self, query: Query) -> LocalResults[Session]:
        self._syncer.settle()
        return super().sessions(query)

    def warnings(self, query: Query) -> list[str]:
        self._syncer.settle()
        return super().warnings(query)

    def read(
        self, name: str, context: int | None = None, offset: int = 0, limit: int | None = None
    ) -> Transcript:
        self._syncer.settle()
        return super().read(name, context, offset, limit)

    def resolve(self, name: str) -> Entry:
        self._syncer.settle()
        return super().resolve(name)


def _missing_history(db: Connection, query: Query, selection: Selection, parsed: Parsed | None) -> list[str]:
    """Warnings of what may be missing from a search, or without `parsed`, from a listing."""
    warnings = []
    if backlog := queue.backlog_bytes(db):
        warnings.append(f"{size_text(backlog)} of history is not searchable yet.")
    if left := versions.unindexed(db):
        sessions = count_text(left, "session")
        warnings.append(f"An upgrade has yet to index {sessions}; `threadkeep sync` waits until it has.")
    if found := gaps.open_gaps(db):
        from threadkeep.search.relevant_gaps import could_affect

        clients = query.filters.client
        if paths := {gap.path for gap in found if could_affect(db, gap, selection, clients, parsed)}:
            files = count_text(len(paths), "file")
            warnings.append(
                f"Some history is not searchable, in {files}; `threadkeep doctor` says which and why."
            )
    return warnings


def _in_context(db: Connection, query: Query) -> set[int]:
    """The messages that the asker can still see. One that names a session to search wants them all."""
    if query.asker and not query.filters.session:
        with suppress(NotFound, AmbiguousName):
            return exchanges.since_compaction(db, resolve(db, query.asker, None).row)
    return set()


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


def _load_or_explain(loader: Loader, row: Row) -> Message:
    """Damage costs its own messages, not the whole session."""
    try:
        return loader.load(row)
    except StoreError as error:
        return Message(messages.ref_text(row.ref), row.role, "damaged", to_datetime(row.time), f"[{error}]")
