"""One push: tombstones in both directions, then what is new in the chosen projects."""

import json
from collections.abc import Callable, Iterator
from itertools import chain

from threadkeep.archive.messages import id_range
from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.base.errors import BadRequest, Unreachable
from threadkeep.base.model import NOTE_PREFIX, now_milliseconds, to_milliseconds
from threadkeep.fs.locks import locked
from threadkeep.remote import wire
from threadkeep.remote.hub import tombstones
from threadkeep.remote.hub.batches import deliver
from threadkeep.remote.hub.chosen import Inventory, LocalSession, project_of
from threadkeep.remote.hub.client import Down, RequestTooLarge
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.own_notes import OwnNotes, conflict_text
from threadkeep.remote.hub.parts import SESSION_CURSOR, Limits, Part, PartMaker, Reached
from threadkeep.remote.projects import Choice, ChoiceRequest
from threadkeep.remote.replica import LAST_PUSH
from threadkeep.tuples import NamedTuple

QUEUED = "What was forgotten here is still on the hub"

_TIMEOUT_SECONDS = 120
_RETRIES = 6  # About half a minute, which outlasts a restart.
_SMALLEST_BATCH = 128 << 10
_SUGGESTED = 8


class Pushed(NamedTuple):
    """What a push did. `sessions` counts those with anything to send, and `messages` what was new."""

    chosen: str
    sessions: int
    messages: int
    notes: int
    bytes: int
    updated_notes: list[str]
    conflicts: list[str]
    forgotten_sessions: int
    warnings: list[str]


class Pusher:
    def __init__(self, link: Link, progress: Callable[[int, int], None], retries: int = _RETRIES) -> None:
        self._retries = retries
        self._link, self._replica, self._progress = link, link.replica, progress
        self._warnings: list[str] = []
        self._sessions: set[str] = set()
        self._taken: list[str] = []
        self._conflicts: list[str] = []
        self._messages = self._notes = self._bytes = 0

    def push(self, request: ChoiceRequest) -> Pushed:
        """The choice is remembered even if the hub is down."""
        with locked(self._replica.archive.lock_path("hub")):
            self._link.keep_restrictions()
            inventory = self._inventory()
            choice = self._choose(request, inventory)
            me = self._link.client.get("me", wire.Me)
            self._link = self._link.waiting(_TIMEOUT_SECONDS, self._retries)
            gone, forgotten, refusal = tombstones.exchange(self._link, self._origins(inventory))
            if refusal:
                self._warnings.append(f"{QUEUED}. {refusal}.")
            if choice.is_empty:
                raise _nothing_chosen(inventory)
            self._link.marks.save({LAST_PUSH: now_milliseconds()})
            self._send_in_batches(choice, gone, Limits(me.batch_bytes, me.batch_messages), me.takes_work)
        return Pushed(
            chosen=str(choice),
            sessions=len(self._sessions),
            messages=self._messages,
            notes=self._notes,
            bytes=self._bytes,
            updated_notes=[NOTE_PREFIX + path for path in sorted(set(self._taken))],
            conflicts=[NOTE_PREFIX + path for path in sorted(set(self._conflicts))],
            forgotten_sessions=len(forgotten.sessions),
            warnings=list(dict.fromkeys([*self._warnings, *map(conflict_text, self._conflicts)])),
        )

    def _inventory(self) -> Inventory:
        with self._replica.archive.reading() as db:
            return Inventory(db, self._replica.settings)

    def _choose(self, request: ChoiceRequest, inventory: Inventory) -> Choice:
        before = self._link.choice
        if (choice := request.added_to(before, inventory.keys_named)) != before:
            self._link.choose(choice)
        return choice

    def _origins(self, inventory: Inventory) -> tombstones.Origins:
        pushed = {name for name, reached in _reached(self._link).items() if reached.held}
        return {one.key: _origin(one) for one in inventory.sessions if str(one.key) in pushed}

    def _send_in_batches(self, choice: Choice, gone: Tombstones, limits: Limits, with_work: bool) -> None:
        """A proxy may take less than the hub behind it says that it does."""
        while True:
            try:
                return self._send(choice, gone, limits, with_work)
            except RequestTooLarge:
                if limits.bytes <= _SMALLEST_BATCH:
                    raise
                limits = limits._replace(bytes=limits.bytes // 2)
            except Down as error:
                remedy = f"{error.remedy}. What has arrived is kept, and the next push carries on from there"
                raise Unreachable(error.cause, remedy) from error

    def _send(self, choice: Choice, gone: Tombstones, limits: Limits, with_work: bool) -> None:
        link, inventory = self._link, self._inventory()
        link.keep_machine_name()
        held, notes = link.client.get("held", wire.Holdings), self._replica.notebook.all()
        own_notes = OwnNotes(link, gone, held, self._warnings)
        places = ((note, inventory.place_of_note(note)) for note in notes)
        chosen_notes = [
            (note, project_of(place)) for note, place in places if inventory.allows(choice, place)
        ]
        sessions = [
            one
            for one in inventory.sessions
            if inventory.allows(choice, one.place) and not wire.covers_session(gone, one.key, *_origin(one))
        ]
        parts = chain(own_notes.parts(chosen_notes, limits), self._parts(sessions, held, gone, limits))
        try:
            for sent, receipt in deliver(link, parts, limits):
                pushed = [part.content for part in sent if isinstance(part.content, wire.PushedSession)]
                self._sessions |= {str(session.session_key) for session in pushed}
                self._notes += len(sent) - len(pushed) - len(receipt.conflicts)
                self._messages += receipt.stored
                self._bytes += sum(part.size for part in sent)
                self._conflicts += receipt.conflicts
        finally:
            self._taken += own_notes.taken
        self._conflicts += own_notes.conflicts
        self._warnings += notes.warnings
        self._accept_refusals()
        if with_work:
            from threadkeep.remote.hub.pushing_work import WorkPusher  # Only a push needs all of `work`.

            WorkPusher(link, gone, limits.bytes, self._warnings).push(sessions)

    def _parts(
        self, sessions: list[LocalSession], held: wire.Holdings, gone: Tombstones, limits: Limits
    ) -> Iterator[Part]:
        # Where the hub has less than it was sent, as after restoring a backup, all is sent again.
        cursors = {
            name: one for name, one in _reached(self._link).items() if one.held <= held.sessions.get(name, 0)
        }
        with self._replica.archive.reading() as db:
            maker = PartMaker(self._link, db, self._warnings)
            marked = ((one, cursors.get(str(one.key), Reached())) for one in sessions)
            behind = [(one, reached) for one, reached in marked if reached.state != maker.state(db, one)]
        behind.sort(key=lambda pair: pair[0].session.machine or "")  # A batch is from one machine.
        for done, (listed, reached) in enumerate(behind):
            self._progress(done, len(behind))
            with self._replica.archive.reading() as db:
                yield from maker.parts(db, listed, reached, gone, limits)

    def _accept_refusals(self) -> None:
        """What the hub did not keep just now is not missing there, and need not be sent again."""
        held = self._link.client.get("held", wire.Holdings).sessions if self._sessions else {}
        self._link.marks.save(
            {
                SESSION_CURSOR + name: json.dumps(reached._replace(held=held.get(name, 0)))
                for name, reached in _reached(self._link).items()
                if name in self._sessions and held.get(name, 0) < reached.held
            }
        )


class Unpushed(NamedTuple):
    """What no push has taken yet of the chosen sessions. `since` is the time of its oldest message."""

    sessions: int
    messages: int
    since: int | None


def unpushed(link: Link) -> Unpushed:
    choice, cursors = link.choice, _reached(link)
    query = "SELECT count(*), min(time) FROM messages WHERE id BETWEEN ? AND ? AND successor IS NULL"
    behind = []
    with link.replica.archive.reading() as db:
        inventory, maker = Inventory(db, link.replica.settings), PartMaker(link, db, [])
        for one in inventory.sessions:
            reached = cursors.get(str(one.key), Reached())
            if inventory.allows(choice, one.place) and reached.state != maker.state(db, one):
                first, last = id_range(one.row)
                behind.append(db.execute(query, (first + reached.rows, last)).fetchone())
    since = min((time for count, time in behind if count), default=None)
    return Unpushed(len(behind), sum(count for count, _ in behind), since)


def _reached(link: Link) -> dict[str, Reached]:
    return {name: Reached(*json.loads(stored)) for name, stored in link.marks.under(SESSION_CURSOR).items()}


def _origin(listed: LocalSession) -> tuple[wire.Project, int]:
    return project_of(listed.place), to_milliseconds(listed.session.started)


def _nothing_chosen(inventory: Inventory) -> BadRequest:
    keys = inventory.keys()
    listed = ", ".join(keys[:_SUGGESTED]) + (", …" if keys[_SUGGESTED:] else "")
    return BadRequest(
        "No project is chosen, so nothing was pushed",
        "Choose one with `threadkeep hub push --project DIR`, or every one with --all"
        + (f". This machine has: {listed}" if keys else ""),
    )
