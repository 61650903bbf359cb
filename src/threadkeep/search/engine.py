"""Running a search: ask the index, confirm in the database, collapse copies, cut snippets."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

from tantivy import FieldType, Occur, Query, Searcher

from threadkeep.archive import catalog, messages
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Loader, Row
from threadkeep.errors import StoreError
from threadkeep.masking import Masker
from threadkeep.model import Hit, Message, Results
from threadkeep.search.filters import Selection
from threadkeep.search.index import damage_reported, generation_of, schema
from threadkeep.search.query import Parsed, text_query
from threadkeep.search.snippets import snippet

_FIRST_PAGE = 24
_LITERAL_POOL = 50
_LITERAL_BOOST = 2.0


class Search:
    """One query over one snapshot."""

    def __init__(
        self, db: Connection, searcher: Searcher, masker: Masker, query: Parsed, selection: Selection
    ) -> None:
        self._db, self._searcher, self._query, self._selection = db, searcher, query, selection
        self._loader = Loader(db, masker)
        self._entry = cache(lambda row: catalog.entry(db, row))

    def hits(self, limit: int) -> Results[Hit]:
        results: Results[Hit] = Results()
        found = []
        pool = max(limit, _LITERAL_POOL) if self._query.literals else limit
        for score, row, entry in islice(self._distinct(), pool):
            try:
                message = self._loader.load(row)
            except StoreError as error:
                results.warnings.append(str(error))
                continue
            found.append((score * self._literal_boost(message), message, entry))
        found.sort(key=lambda item: -item[0])
        results += [self._hit(*item) for item in found[:limit]]
        return results

    def projects(self, limit: int) -> list[str | None]:
        """The project of each of the best hits."""
        return [entry.session.project for _, _, entry in islice(self._distinct(), limit)]

    def _distinct(self) -> Iterator[tuple[float, Row, Entry]]:
        seen = set()
        for score, message in self._candidates():
            row = messages.by_id(self._db, message)
            if row and not row.successor and (entry := self._entry(row.session)):
                row, entry = self._original(row, entry)
                if row.id not in seen:
                    seen.add(row.id)
                    yield score, row, entry

    def _candidates(self) -> Iterator[tuple[float, int]]:
        """Every match, the best first and the newest of equals, fetched in growing pages."""
        # The pages do not depend on the limit, so that a longer answer starts with a shorter one.
        query, offset, page = self._index_query(), 0, _FIRST_PAGE
        while True:
            with damage_reported(generation_of(self._db)):
                found = self._searcher.search(query, page, count=False, offset=offset).hits
                addresses = [address for _, address in found]
                ids, times = (self._searcher.fast_field_values(name, addresses) for name in ("id", "time"))
            ranked = sorted(zip((score for score, _ in found), times, ids, strict=True), reverse=True)
            yield from ((score, int(message or 0)) for score, _, message in ranked)
            if len(found) < page:
                return
            offset, page = offset + page, page * 4

    def _index_query(self) -> Query:
        selection, conditions = self._selection, []
        if selection.rows is not None:
            conditions.append(Query.term_set_query(schema(), "session", list(selection.rows)))
        if selection.role:
            conditions.append(Query.term_query(schema(), "role", selection.role, "basic"))
        if not selection.is_timeless:
            conditions.append(
                Query.range_query(schema(), "time", FieldType.Integer, selection.since, selection.until)
            )
        text = text_query(self._query.terms)
        unscored = [(Occur.Must, Query.const_score_query(condition, 0.0)) for condition in conditions]
        return Query.boolean_query([(Occur.Must, text), *unscored]) if unscored else text

    def _original(self, row: Row, entry: Entry) -> tuple[Row, Entry]:
        """The first copy of a turn in the oldest selected session of its lineage."""
        lineage = [entry]
        while lineage[-1].elder and (elder := self._entry(lineage[-1].elder)):
            lineage.append(elder)
        selection = self._selection
        roles = ("summary", row.role) if row.role == "assistant" and not selection.role else (row.role,)
        for holder in filter(lambda holder: selection.has(holder.row), reversed(lineage)):
            for role in roles:
                wanted = (holder.row, row.fingerprint, role, selection.since, selection.until)
                if first := messages.first_copy(self._db, *wanted):
                    return first, holder
        return row, entry

    def _literal_boost(self, message: Message) -> float:
        text = message.text.lower() if self._query.literals else ""
        return _LITERAL_BOOST ** sum(literal in text for literal in self._query.literals[:8])

    def _hit(self, score: float, message: Message, entry: Entry) -> Hit:
        session = entry.session
        return Hit(
            kind="message",
            ref=message.ref,
            session=session.id,
            client=session.client,
            project=session.project,
            role=message.role,
            time=message.time,
            snippet=snippet(message.text, self._query.terms),
            score=round(score, 4),
            title=session.title,
        )
