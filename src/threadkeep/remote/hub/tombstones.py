"""Telling the hub what was forgotten here, and forgetting here what the user's other machines told it.

The store's own tombstones are the queue: one saved value says which revision of them the hub has.
"""

from collections.abc import Mapping
from contextlib import suppress

from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import Tombstone, Tombstones
from threadkeep.base.model import Forgotten, SessionKey, now_milliseconds
from threadkeep.remote import wire
from threadkeep.remote.hub.client import Denied
from threadkeep.remote.hub.link import Link

Origins = Mapping[SessionKey, tuple[wire.Project, int]]  # Each session's project and start.

SINCE = "since"  # When the first login was.
_TOLD = "told"


class Outdated(Denied):
    """The hub took what it knows of, but is too old for the rest."""


def queued(link: Link) -> Tombstones | None:
    """All of this store's, if the hub may lack any."""
    return _ours(link, link.marks.get(_TOLD))[1] or None


def ask(link: Link) -> Tombstones:
    """All that the user has forgotten, on any machine."""
    return _swap(link, Tombstones()).unpacked()


def tell(link: Link) -> Tombstones:
    """Send this store's tombstones, and return the same as `ask`."""
    revision, ours = _ours(link)
    theirs = _swap(link, ours)
    if theirs.format < wire.TOMBSTONE_FORMAT and (ours.only("words") or ours.versions):
        raise Outdated(
            "The hub is too old to forget a text or lift a tombstone", "Ask its operator to upgrade it"
        )
    link.marks.save({_TOLD: revision} if revision != link.marks.get(_TOLD) else {})
    return theirs.unpacked()


def exchange(link: Link, pushed: Origins) -> tuple[Tombstones, Forgotten, str | None]:
    """Swap tombstones. Returns the hub's, what they took here, and why it still lacks ours, if it does.

    A period or a project takes only the `pushed` sessions here. The rest merely stays off the hub.
    """
    try:
        theirs, refusal = tell(link), None
    except Denied as error:
        theirs, refusal = ask(link), error.cause
    theirs = theirs.ending_by(now_milliseconds())
    with_project = [
        Tombstone("session", key, cause=theirs.project_identity(origin[0].names, origin[1]))
        for key, origin in pushed.items()
        if key not in theirs.sessions and wire.covers_session(theirs, key, *origin)
    ]
    forgotten = link.replica.forgetter.adopt(
        Tombstones([*theirs.items, *with_project], theirs.versions), pushed
    )
    if not refusal and queued(link):
        with suppress(Denied):
            tell(link)
    return theirs, forgotten, refusal


def _swap(link: Link, ours: Tombstones) -> wire.PackedTombstones:
    return link.client.send("POST", "tombstones", wire.PackedTombstones.of(ours), wire.PackedTombstones)


def _ours(link: Link, unless: str | None = None) -> tuple[str | None, Tombstones]:
    since = link.marks.get(SINCE) or 0
    with link.replica.archive.reading() as db:
        if (revision := table.revision(db)) == unless:
            return None, Tombstones()
        return revision, table.to_pass_on(db, since)
