"""Working out what another machine's tombstones remove here. Nothing is changed."""

from collections.abc import Collection, Iterable

from threadkeep.archive import catalog
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import count_within
from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import Tombstone, Tombstones
from threadkeep.base.model import Forgotten, SessionKey, now_milliseconds, to_milliseconds
from threadkeep.notes.note import Note
from threadkeep.upkeep.forget.periods import cut_from, cutting
from threadkeep.upkeep.forget.plan import ForgetPlan, with_descendants


def unknown_part(db: Connection, theirs: Tombstones, shared: Collection[SessionKey]) -> Tombstones:
    """Their periods become cuts in the `shared` sessions: the rest of that time was not theirs to forget."""
    ours = table.load(db)
    news = ours.news(theirs.ending_by(now_milliseconds()))
    cuts = {item.value for item in news.only("cut")}
    cuts |= {(*key, *period) for period in news.periods() for key in shared}
    items = news.only("session", "words", "text", "note")
    for client, name, *period in sorted(cuts):
        if (row := catalog.row_of(db, SessionKey(client, name))) and count_within(db, row, *period):
            items.append(Tombstone("cut", (client, name, *period)))
    return ours.news(Tombstones(items, news.versions))


def adoption(db: Connection, new: Tombstones, notes: Iterable[Note]) -> ForgetPlan:
    entries = {entry.key: entry for entry in catalog.entries_and_files(db)}
    items, lost = new.only("session", "words", "text", "note"), 0
    for told in new.only("session"):
        if entry := entries.get(SessionKey(*told.value)):
            children = with_descendants({entry.row}, list(entries.values()), with_forks=False) - {entry.row}
            cause = told.cause or told.identity
            items += [
                Tombstone("session", key, cause=cause) for key, one in entries.items() if one.row in children
            ]
    gone = Tombstones(items).sessions
    for client, name, since, until in (cut.value for cut in new.only("cut")):
        if (entry := entries.get(SessionKey(client, name))) and entry.key not in gone:
            lost += count_within(db, entry.row, since, until)
            items += cut_from(db, entry, (since, until))
    plan = cutting(Tombstones(items, new.versions))
    paths = [
        note.path
        for note in notes
        if plan.tombstones.covers_note(note.path, note.session, to_milliseconds(note.time))
    ]
    going = [entry.session for key, entry in entries.items() if key in gone]
    return plan._replace(
        summary=Forgotten(going, sum(one.messages for one in going) + lost, paths, []),
        emptied=[key for key in (*gone, *plan.emptied) if catalog.row_of(db, key)],
        notes=paths,
    )
