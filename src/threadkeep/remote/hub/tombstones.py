"""Telling the hub what was forgotten here, and forgetting here what the user's other machines told it.

The store's own tombstones are the queue: one mark says which revision of them the hub has.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress

from threadkeep.archive import tombstones
from threadkeep.archive.tombstones import Tombstones
from threadkeep.model import Forgotten, SessionKey
from threadkeep.remote import wire
from threadkeep.remote.hub.client import Denied
from threadkeep.remote.hub.link import Link

Origins = Mapping[SessionKey, tuple[wire.Project, int]]  # Each session's project and start.

SINCE = "since"  # The mark of the first login.

_TOLD = "told"


class Gone:
    """What some tombstones keep off the hub, by the rules in `wire.Tombstones`."""

    def __init__(self, told: wire.Tombstones) -> None:
        self._told, self._sessions = told, set(told.sessions)
        self._origins = {name for key in told.sessions for name in (str(key), key.id)}
        self.contents = _as_local(told)

    def has_session(self, key: SessionKey, project: wire.Project, started: int) -> bool:
        return key in self._sessions or self._has_project(project, started)

    def has_note(self, path: str, origin: str | None, project: wire.Project, time: int) -> bool:
        return (
            origin in self._origins
            or self.contents.covers(time)
            or self._has_project(project, time)
            or time <= self._told.notes.get(wire.digest(path), -1)
        )

    def cleaned(self, text: str) -> str:
        return self.contents.without_texts(text.encode(), is_json=False).decode(errors="replace")

    def _has_project(self, project: wire.Project, began: int) -> bool:
        times, names = self._told.projects, (project.folder, project.repository)
        return bool(times) and any(began <= times.get(wire.digest(name), -1) for name in names if name)


def queued(link: Link) -> wire.Tombstones | None:
    """All of this store's, if the hub may lack any."""
    revision, ours = _ours(link, link.mark(_TOLD))
    return ours if revision and ours != wire.Tombstones() else None


def tell(link: Link) -> wire.Tombstones:
    """Returns all that the user has forgotten, on any machine."""
    revision, ours = _ours(link)
    theirs = link.client.send("POST", "tombstones", ours, wire.Tombstones)
    link.set_marks({_TOLD: revision} if revision != link.mark(_TOLD) else {})
    return theirs


def exchange(link: Link, pushed: Origins) -> tuple[Gone, Forgotten]:
    """A period or a project takes only the `pushed` sessions here. The rest merely stays off the hub."""
    try:
        theirs = tell(link)
    except Denied:
        theirs = link.client.send("POST", "tombstones", wire.Tombstones(), wire.Tombstones)
    gone, adopted = Gone(theirs), _as_local(theirs)
    adopted.sessions |= {key for key, origin in pushed.items() if gone.has_session(key, *origin)}
    forgotten = link.store.forgetter.adopt(adopted, pushed)
    if queued(link):
        with suppress(Denied):
            tell(link)
    return gone, forgotten


def _ours(link: Link, unless: str | None = None) -> tuple[str | None, wire.Tombstones]:
    since = link.mark(SINCE) or 0
    with link.store.archive.reading() as db:
        if (revision := tombstones.revision(db)) == unless:
            return None, wire.Tombstones()
        ours = Tombstones.to_pass_on(db, since)
    periods = _since_epoch(ours.periods)
    cuts = [(*key, *cut) for key, cuts in ours.cuts.items() for cut in _since_epoch(cuts)]
    return revision, wire.Tombstones(
        sorted(ours.sessions), ours.texts, periods, ours.projects, ours.notes, cuts
    )


def _since_epoch(periods: Collection[tuple[int, int]]) -> list[tuple[int, int]]:
    return [(max(since, 0), until) for since, until in periods if until >= 0]


def _as_local(told: wire.Tombstones) -> Tombstones:
    local = Tombstones(list(told.texts), list(told.periods))
    local.sessions, local.notes = set(told.sessions), told.notes
    local.add_cuts(told.cuts)
    return local
