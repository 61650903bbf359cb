"""Settling a note that differs here and on the hub."""

from difflib import unified_diff

from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.fs.locks import locked
from threadkeep.notes.errors import Conflict
from threadkeep.remote import wire
from threadkeep.remote.hub import automatic
from threadkeep.remote.hub.batches import deliver
from threadkeep.remote.hub.chosen import Inventory, project_of
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.own_notes import OwnNotes, conflict_text
from threadkeep.remote.hub.parts import Limits


def resolve(link: Link, name: str, keep: str | None) -> str:
    """Settle the note with a ref or a title, and return how the two differed.

    Keep "mine" or the "hub"'s text, or with None change nothing. What gives way is kept as a version.
    """
    replica = link.replica
    with locked(replica.archive.lock_path("hub")):
        note = replica.notebook.read(name.removeprefix(wire.note_ref(link.user, "") + "/"))
        with replica.archive.reading() as db:
            place = Inventory(db, replica.settings).place_of_note(note)
        notes = OwnNotes(link, Tombstones(), wire.Holdings(), [])
        own, theirs = notes.own(note.path, project_of(place)), notes.theirs(note.path)
        if keep == "hub":
            notes.take(own, theirs, at_any_cost=True)
        elif keep == "mine":
            limits = Limits(wire.BATCH_BYTES, wire.BATCH_MESSAGES)
            (sent,) = deliver(link, [notes.over(own, theirs.version)], limits)
            if sent.receipt.conflicts:
                raise Conflict(f"{theirs.ref} has just changed again", "Look at the difference once more")
        if keep:
            settled = conflict_text(note.path)
            automatic.keep_trouble(link, [text for text in automatic.trouble(link) if text != settled])
    return "\n".join(
        unified_diff(theirs.text.splitlines(), own.text.splitlines(), "hub", "mine", lineterm="")
    )
