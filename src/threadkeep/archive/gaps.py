"""Everything known to be missing from search: skipped files, failed files and flawed records."""

import json
import os

from threadkeep.archive.database import Connection, get_meta, set_meta
from threadkeep.archive.messages import digest
from threadkeep.base.model import NOTE_PREFIX, Gap
from threadkeep.fs.encoding import well_formed
from threadkeep.tuples import NamedTuple

_LINES_NAMED = 5
_ACKNOWLEDGED = "acknowledged_gaps"

# A flaw in a line counts while a file on disk still has that line. Rows have no such place.
_FLAWS = """
SELECT client, path, flaws.cause, flaws.remedy, line + record - first + 1
FROM flaws CROSS JOIN spans USING (chunk) CROSS JOIN sources ON sources.id = source
WHERE present AND spans.version = sources.version AND record >= first AND record < first + count
UNION ALL
SELECT client, coalesce(path, name), cause, remedy, NULL
FROM flaws CROSS JOIN chunks ON chunks.id = chunk CROSS JOIN sessions ON sessions.id = chunks.session
LEFT JOIN catalog ON catalog.session = chunks.session
WHERE record IS NULL OR NOT EXISTS (SELECT 1 FROM spans WHERE spans.chunk = flaws.chunk)
"""


class Flaw(NamedTuple):
    """A kept record that could not be read. `record` is None if its whole chunk could not."""

    chunk: int
    record: int | None
    cause: str
    remedy: str


def skipped(db: Connection) -> list[Gap]:
    """What the last scan found but would not open."""
    return _gaps(db, "SELECT client, path, cause, remedy FROM skipped ORDER BY rowid")


def replace_skipped(db: Connection, gaps: list[Gap]) -> None:
    db.execute("DELETE FROM skipped")
    rows = ((os.fsencode(gap.path), gap.client, well_formed(gap.cause), gap.remedy) for gap in gaps)
    db.executemany("INSERT INTO skipped VALUES (?, ?, ?, ?)", rows)


def add_flaws(db: Connection, flaws: list[Flaw]) -> None:
    db.executemany("INSERT INTO flaws VALUES (?, ?, ?, ?)", flaws)


def open_gaps(db: Connection) -> list[Gap]:
    """Those that the user has not acknowledged."""
    found = all_gaps(db)
    return unacknowledged(db, found) if found else found


def unacknowledged(db: Connection, found: list[Gap]) -> list[Gap]:
    known = set(json.loads(get_meta(db, _ACKNOWLEDGED, "[]")))
    return [gap for gap in found if _identity(gap) not in known]


def acknowledge(db: Connection, found: list[Gap]) -> None:
    """Warn of these no more. A file that goes wrong in another way, or in more lines, is a new gap."""
    known = {*json.loads(get_meta(db, _ACKNOWLEDGED, "[]")), *map(_identity, found)}
    set_meta(db, _ACKNOWLEDGED, json.dumps(sorted(known)))


def all_gaps(db: Connection) -> list[Gap]:
    failed = _gaps(db, "SELECT client, path, cause, remedy FROM sources WHERE cause IS NOT NULL")
    lines: dict[Gap, list[int | None]] = {}
    for client, path, cause, remedy, line in db.execute(_FLAWS):
        lines.setdefault(Gap(client, os.fsdecode(path), cause, remedy), []).append(line)
    flawed = [gap._replace(cause=f"{_places(found)} {gap.cause}") for gap, found in lines.items()]
    faults = db.execute("SELECT path, fault FROM notes WHERE fault IS NOT NULL")
    notes = [Gap("notes", NOTE_PREFIX + path, *json.loads(fault)) for path, fault in faults]
    return sorted(skipped(db) + failed + flawed + notes)


def has_gaps(db: Connection, session: int) -> bool:
    """Whether some of a session could not be read, acknowledged or not."""
    flawed = "SELECT 1 FROM flaws JOIN chunks ON chunks.id = chunk WHERE session = ?1"
    failed = "SELECT 1 FROM sources WHERE session = ?1 AND cause IS NOT NULL"
    return bool(db.execute(f"{flawed} UNION ALL {failed}", (session,)).fetchone())


def session_warnings(db: Connection, session: int) -> list[str]:
    """A warning if some of one session could not be read."""
    query = "SELECT path FROM sources WHERE session = ?1 UNION SELECT path FROM catalog WHERE session = ?1"
    paths = {os.fsdecode(path) for (path,) in db.execute(query, (session,)) if path}
    found = [gap for gap in open_gaps(db) if gap.path in paths] if has_gaps(db, session) else []
    return [f"Part of this session is missing: {gap.cause}. See `threadkeep doctor`." for gap in found[:3]]


def _identity(gap: Gap) -> int:
    return digest(f"{gap.path}\0{gap.cause}")


def _gaps(db: Connection, query: str) -> list[Gap]:
    return [
        Gap(client, os.fsdecode(path), cause, remedy) for client, path, cause, remedy in db.execute(query)
    ]


def _places(lines: list[int | None]) -> str:
    numbers = sorted(line for line in lines if line is not None)
    if not numbers:
        return "a record" if len(lines) == 1 else f"each of {len(lines)} records"
    if len(numbers) == 1:
        return f"line {numbers[0]}"
    more = f" and {len(numbers) - _LINES_NAMED} more" if len(numbers) > _LINES_NAMED else ""
    return f"each of lines {', '.join(map(str, numbers[:_LINES_NAMED]))}{more}"
