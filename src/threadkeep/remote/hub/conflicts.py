"""Settling a note that differs here and on the hub. The text that gives way is kept as a version."""

from difflib import unified_diff

from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.fs.locks import locked
from threadkeep.notes.errors import Conflict
from threadkeep.notes.paths import note_path
from threadkeep.remote import wire
from threadkeep.remote.hub.batches import deliver
from threadkeep.remote.hub.chosen import Inventory, project_of
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.own_notes import OwnNotes
from threadkeep.remote.hub.parts import Limits


def resolve(link: Link, name: str, keep: str | None) -> str:
    """Keep "mine" or the "hub"'s text, or with None change nothing. Returns how the two differed."""
    replica = link.replica
    path = note_path(name.removeprefix(wire.note_ref(link.user, "") + "/"))
    with locked(replica.archive.lock_path("hub")):
        with replica.archive.reading() as db:
            place = Inventory(db, replica.settings).place_of_note(replica.notebook.read(path))
        notes = OwnNotes(link, Tombstones(), {}, [])
        own, theirs = notes.own(path, project_of(place)), notes.theirs(path)
        if keep == "hub":
            notes.take(own, theirs, at_any_cost=True)
        elif keep == "mine":
            limits = Limits(wire.BATCH_BYTES, wire.BATCH_MESSAGES)
            (sent,) = deliver(link, [notes.over(own, theirs.version)], limits)
            if sent.receipt.conflicts:
                raise Conflict(f"{theirs.ref} has just changed again", "Look at the difference once more")
    return "\n".join(
        unified_diff(theirs.text.splitlines(), own.text.splitlines(), "hub", "mine", lineterm="")
    )
