"""Working out what another machine's tombstones remove here. Nothing is changed."""

from collections.abc import Collection, Iterable

from threadkeep.archive import catalog
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import count_within
from threadkeep.archive.tombstones import Tombstones, name_digest
from threadkeep.forget.plan import Plan, with_heirs
from threadkeep.model import Forgotten, SessionKey, to_milliseconds
from threadkeep.notes.note import Note


def unknown_part(db: Connection, theirs: Tombstones, shared: Collection[SessionKey]) -> Tombstones:
    """Their periods become cuts in the `shared` sessions: the rest of that time was not theirs to forget."""
    ours = Tombstones.load(db)
    new = Tombstones([text for text in theirs.texts if text not in ours.texts])
    new.sessions = theirs.sessions - ours.sessions
    new.notes = {name: at for name, at in theirs.notes.items() if at > ours.notes.get(name, -1)}
    periods = [period for period in theirs.periods if period not in ours.periods]
    for key in {*theirs.cuts, *(shared if periods else ())}:
        row = catalog.row_of(db, key)
        wanted = {*theirs.cuts.get(key, ()), *(periods if key in shared else ())} - {*ours.cuts.get(key, ())}
        if cuts := [period for period in sorted(wanted) if row and count_within(db, row, *period)]:
            new.cuts[key] = cuts
    return new


def adoption(db: Connection, new: Tombstones, notes: Iterable[Note]) -> Plan:
    entries = {SessionKey(entry.session.client, entry.session.id): entry for entry in catalog.entries(db)}
    named = {entry.row for key, entry in entries.items() if key in new.sessions}
    rows = with_heirs(named, list(entries.values()), with_forks=False)
    new.sessions |= {key for key, entry in entries.items() if entry.row in rows}
    lost = {
        key: sum(count_within(db, entries[key].row, *period) for period in cuts)
        for key, cuts in new.cuts.items()
        if key in entries and key not in new.sessions
    }
    new.faded = {key: 0 for key in lost if _is_all_within(db, entries[key], new.of(key))}
    origins = {name for key in new.sessions for name in (str(key), key.id)}
    paths = [
        note.path
        for note in notes
        if note.session in origins or to_milliseconds(note.time) <= new.notes.get(name_digest(note.path), -1)
    ]
    going = [entry.session for entry in entries.values() if entry.row in rows]
    summary = Forgotten(going, sum(one.messages for one in going) + sum(lost.values()), paths, [])
    emptied = [key for key in (*new.sessions, *new.faded) if catalog.row_of(db, key)]
    return Plan(new, emptied, [key for key in lost if key not in new.faded], paths, summary)


def _is_all_within(db: Connection, entry: catalog.Entry, tombstones: Tombstones) -> bool:
    return any(
        count_within(db, entry.row, *period) >= entry.session.messages for period in tombstones.periods
    )
