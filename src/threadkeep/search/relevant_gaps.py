"""Which gaps could affect an answer. One that is not known to be harmless counts."""

import os
from contextlib import suppress

from threadkeep.archive.database import Connection
from threadkeep.archive.records import load_chunk
from threadkeep.base.errors import StoreError
from threadkeep.base.model import Gap
from threadkeep.formats.values import leaves, parse_line
from threadkeep.search.analysis import searchable
from threadkeep.search.query import Parsed
from threadkeep.search.selection import Selection

_SOURCE = "SELECT id, session, cause FROM sources WHERE path = ?"
_FLAWS = """
SELECT DISTINCT chunk, record FROM flaws JOIN spans USING (chunk)
WHERE source = ? AND record >= first AND record < first + count LIMIT ?
"""
_MOST_RECORDS = 20
_STEM_LENGTH = 4


def could_affect(
    db: Connection, gap: Gap, selection: Selection, clients: tuple[str, ...], query: Parsed | None
) -> bool:
    """Whether a gap may hide a match for `query`, or without one, a session from a listing."""
    if clients and gap.client and gap.client not in clients:
        return False
    if gap.client == "notes":
        return query is not None
    if not (source := db.execute(_SOURCE, (os.fsencode(gap.path),)).fetchone()):
        return True
    number, session, failure = source
    if not (session and _is_listed(db, session)):
        return _changed_since(gap.path, selection.since)
    if query is None or not (selection.has(session) and _changed_since(gap.path, selection.since)):
        return False
    return bool(failure) or _may_hold(db, number, query)


def _is_listed(db: Connection, session: int) -> bool:
    return bool(db.execute("SELECT 1 FROM catalog WHERE session = ? AND listed", (session,)).fetchone())


def _changed_since(path: str, since: int) -> bool:
    """A file holds nothing that was said after its last change."""
    with suppress(OSError):
        return not since or os.stat(path).st_mtime_ns // 1_000_000 >= since
    return True


def _may_hold(db: Connection, source: int, query: Parsed) -> bool:
    """Whether a file's unread records have a word of the query. A garbled one may have had any."""
    flaws = db.execute(_FLAWS, (source, _MOST_RECORDS + 1)).fetchall()
    stems = {token[:_STEM_LENGTH] for term in query.terms for token in term.tokens}
    with suppress(StoreError, ValueError):
        records = (parse_line(load_chunk(db, chunk).record(number)) for chunk, number in flaws)
        texts = (searchable(text) for record in records for text in leaves(record))
        return not 0 < len(flaws) <= _MOST_RECORDS or any(stem in text for text in texts for stem in stems)
    return True
