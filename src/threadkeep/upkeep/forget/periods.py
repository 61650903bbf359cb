"""Planning to forget a period: one that the user names, or the one that retention has ended."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from threadkeep.archive import catalog, messages
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.tombstones import echoes, table
from threadkeep.archive.tombstones.model import RETENTION, Period, Tombstone, Tombstones
from threadkeep.base.errors import BadRequest, StoreError
from threadkeep.base.masking import Masker
from threadkeep.base.model import Forgotten, count_text, now_milliseconds, to_milliseconds
from threadkeep.base.settings import Settings
from threadkeep.continuity.checkpoints.store import Checkpoints
from threadkeep.derive.loading import Loader
from threadkeep.derive.own_records import CHECKPOINT
from threadkeep.notes.note import Note
from threadkeep.search.filters import Filters, unscoped
from threadkeep.upkeep.forget.plan import ForgetPlan, Request, as_of_now, remains

ALWAYS = 1 << 62


def plan_period(db: Connection, request: Request, notes: Iterable[Note]) -> ForgetPlan:
    """A period ends now at the latest, whatever time a message claims to have."""
    for moment in (request.since, request.until):
        if re.fullmatch(r"\s*\d+ ?m\s*", str(moment), re.IGNORECASE):
            raise BadRequest(f"{moment!r} may be months or minutes", "Write it like 1mo or 1min")
    asked, now = unscoped(Filters(since=request.since, until=request.until)), now_milliseconds()
    if asked.since > now:
        raise BadRequest("That period has not begun", "Give one that lies in the past")
    period = Tombstone("period", (max(asked.since, 0), min(asked.until, now)))
    counts = _counts(db, period.value, ALWAYS)
    touched = [entry for entry in catalog.entries_and_files(db) if entry.row in counts]
    paths = [note.path for note in notes if period.value[0] <= to_milliseconds(note.time) <= period.value[1]]
    items = [period, *as_of_now("note", paths, period.identity)]
    items += [item for entry in touched for item in cut_from(db, entry, period.value)]
    plan = cutting(table.renewed(db, items))
    left = remains(db, touched)
    if plan.cut:
        rest = f"The rest of {count_text(len(plan.cut), 'session')}, whose summaries may quote the period."
        left.append(f"{rest} Checkpoints that were saved since it began do not remain.")
    if ahead := sum(_counts(db, (now + 1, asked.until), ALWAYS).values()):
        left.append(f"{count_text(ahead, 'message')} dated in the future. Forget their sessions by name.")
    summary = Forgotten([entry.session for entry in touched], sum(counts.values()), paths, left)
    return plan._replace(summary=summary, notes=paths)


def cut_from(db: Connection, entry: Entry, period: Period) -> Iterator[Tombstone]:
    """The tombstones that take a period out of one session."""
    yield (cut := Tombstone("cut", (*entry.key, *period)))
    yield from _echo(db, entry, period, cut.identity)
    if messages.count_within(db, entry.row, *period) >= entry.session.messages:
        yield Tombstone("faded", entry.key, cause=cut.identity)


def cutting(tombstones: Tombstones) -> ForgetPlan:
    """A checkpoint's messages have no times, so any that was saved since a period began may repeat it."""
    cut = {
        key: (min(since for since, _ in tombstones.periods(key)), ALWAYS)
        for key in tombstones.cut_sessions - tombstones.faded.keys()
    }
    return ForgetPlan(tombstones, Forgotten([], 0, [], []), emptied=list(tombstones.faded), cut=cut)


def plan_expiry(db: Connection, settings: Settings, cutoff: int) -> ForgetPlan:
    """It spares notes, and the checkpoints that were saved since `cutoff`."""
    counts, checkpoints = _counts(db, (0, cutoff), cutoff), Checkpoints(settings)
    touched = [entry for entry in catalog.entries_and_files(db) if entry.row in counts]
    items, emptied, cut = [Tombstone("expiry", (0, cutoff))], [], {}
    for entry in touched:
        has_recent = any(to_milliseconds(saved.time) > cutoff for saved in checkpoints.saved(entry.key.id))
        if counts[entry.row] >= entry.session.messages and not has_recent:
            emptied.append(entry.key)
            items.append(Tombstone("faded", entry.key, cause=RETENTION))
        else:
            cut[entry.key] = (0, cutoff)
            items += _echo(db, entry, (0, cutoff), RETENTION)
    summary = Forgotten([entry.session for entry in touched], sum(counts.values()), [], [])
    return ForgetPlan(Tombstones(items), summary, emptied=emptied, cut=cut)


def has_expired(db: Connection, cutoff: int) -> bool:
    return bool(_counts(db, (0, cutoff), cutoff))


def _counts(db: Connection, period: Period, saved_by: int) -> dict[int, int]:
    """Each session's messages within a period, less those of checkpoints that are later than `saved_by`."""
    query = (
        "SELECT id >> 32, count(*) FROM messages WHERE time BETWEEN ? AND ? AND successor IS NULL"
        " AND chunk NOT IN (SELECT id FROM chunks WHERE kind = ? AND time > ?) GROUP BY 1"
    )
    return dict(db.execute(query, (*period, CHECKPOINT, saved_by)))


def _echo(db: Connection, entry: Entry, period: Period, cause: str) -> Iterator[Tombstone]:
    """Retention goes on for years, so it remembers only the prompts."""
    loader, found = Loader(db, Masker()), set[str]()
    for row in messages.as_numbered(db, entry.row):
        if period[0] <= row.time <= period[1] and (row.role == "user" or cause != RETENTION):
            with suppress(StoreError):
                found |= echoes.digests(entry.key, loader.unmasked(row), by_opening=row.role == "user")
    if found:
        yield Tombstone("echo", (*entry.key, *sorted(found)), cause=cause)
