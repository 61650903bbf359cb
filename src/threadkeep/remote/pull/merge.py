"""The puller's side: the host's tombstones first, then what is new in the chosen projects."""

import json
from collections.abc import Callable, Iterator

import zstandard

from threadkeep.access.scope import Scope
from threadkeep.agents import CLIENTS, OWN_CLIENT
from threadkeep.archive import catalog
from threadkeep.archive.catalog import Place
from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.base.errors import Unreachable
from threadkeep.base.model import Json, SessionKey, count_text
from threadkeep.derive.own_records import OBSERVED
from threadkeep.formats.scan import Source
from threadkeep.formats.sources import Collection, Copied, Owner
from threadkeep.remote import wire
from threadkeep.remote.projects import Choice, ChoiceRequest, KnownProjects, keys_named
from threadkeep.remote.pull import frames, ssh
from threadkeep.remote.pull.notes import NoteMerger
from threadkeep.remote.replica import Marks, Replica
from threadkeep.tuples import NamedTuple

_BATCH_BYTES = 32 << 20
_MARK = "session "


class Pulled(NamedTuple):
    """What a pull did. `sessions` counts those looked at, and `messages` and `notes` what was new."""

    chosen: str
    sessions: int
    messages: int
    notes: int
    bytes: int
    forgotten_sessions: int
    warnings: list[str]


class Puller:
    def __init__(self, replica: Replica, host: str, progress: Callable[[int, int], None]) -> None:
        self._replica, self._host, self._progress = replica, host, progress
        self._marks = Marks(replica.archive, f"ssh {host}")
        self._warnings: list[str] = []
        self._messages = self._bytes = 0

    def pull(self, request: ChoiceRequest, program: str | None) -> Pulled:
        """Merge what is new in the chosen projects. Until one has been named, every project comes."""
        replica = self._replica
        program = program or self._marks.get("program") or "threadkeep"
        with ssh.connect(replica.settings, self._host, program) as channel:
            offer = channel.receive()
            assert isinstance(offer, frames.Offer)
            self._warnings += [f"On {self._host}, {warning}" for warning in offer.warnings]
            choice = self._choose(offer, request)
            self._marks.save({"program": program, "choice": json.dumps(choice)})
            choice = choice if choice.projects else choice._replace(everything=True)
            forgotten = replica.forgetter.adopt(_tombstones(offer))
            with replica.archive.reading() as db:
                tombstones, projects = table.load(db), KnownProjects(catalog.places(db))
            self._keep_chosen(offer, choice, projects, tombstones)
            reached = self._marks.under(_MARK)
            behind = [
                one for one in offer.sessions if reached.get(str(one.key)) != _mark(one.mark, one.place)
            ]
            notes = NoteMerger(replica, self._marks, self._host, tombstones)
            from_marks = [(one.key, reached.get(str(one.key), "").partition("\n")[0]) for one in behind]
            channel.send(frames.Wish(from_marks, notes.wish(offer.notes)))
            self._receive(channel, {one.key: one for one in behind}, notes)
        return Pulled(
            chosen=str(choice),
            sessions=len(behind),
            messages=self._messages,
            notes=len(notes.merged),
            bytes=self._bytes,
            forgotten_sessions=len(forgotten.sessions),
            warnings=self._warnings + notes.merged.warnings,
        )

    def _choose(self, offer: frames.Offer, request: ChoiceRequest) -> Choice:
        theirs = [one.place for one in offer.sessions] + [one.place for one in offer.notes]
        return request.added_to(
            Choice.parse(self._marks.get("choice")),
            lambda name: keys_named(name, theirs, self._replica.settings, f"on {self._host}"),
        )

    def _keep_chosen(
        self, offer: frames.Offer, choice: Choice, projects: KnownProjects, tombstones: Tombstones
    ) -> None:
        """Leave in the offer only what may enter, each at the place that it will have here."""
        scope = Scope(self._replica.settings)
        machine, unsealed = offer.machine or self._host.rpartition("@")[2], set()

        def enters(one: frames.OfferedSession | frames.OfferedNote) -> bool:
            is_chosen = choice.covers(one.place, one.is_sealed)
            one.place = projects.rehomed(one.place._replace(machine=one.place.machine or machine))
            if is_chosen and one.is_sealed and not scope.is_sealed(one.place):
                unsealed.add(one.place.project)
            return is_chosen and scope.admits(one.place)

        spawners = {one.key: one.spawner for one in offer.sessions}
        offer.notes = list(filter(enters, offer.notes))
        offer.sessions = [
            one
            for one in offer.sessions
            if enters(one) and tombstones.sessions.isdisjoint(_line_of(one.key, spawners))
        ]
        self._warnings += [
            f"{project} is sealed on {self._host} but not here; add it to `sealed_projects`."
            for project in unsealed
        ]
        if unknown := [one for one in offer.sessions if one.key.client not in CLIENTS]:
            offer.sessions = [one for one in offer.sessions if one.key.client in CLIENTS]
            self._warnings.append(
                f"Left out {count_text(len(unknown), 'session')} of {unknown[0].key.client},"
                " which this threadkeep cannot read. Upgrade it."
            )

    def _receive(
        self, channel: ssh.Channel, wanted: dict[SessionKey, frames.OfferedSession], notes: NoteMerger
    ) -> None:
        """The store is locked only while a batch is kept, never while the network is awaited."""
        batch: list[Copied] = []
        done: dict[str, str] = {}
        size = sent = 0
        try:
            while not isinstance(frame := channel.receive(), frames.End):
                if isinstance(frame, frames.Records):
                    owner = Owner(frame.key.id, client=frame.key.client)
                    data = zstandard.decompress(frame.packed)
                    batch.append(Copied(owner, frame.kind, frame.shape, frame.time, data))
                    size, self._bytes = size + len(data), self._bytes + len(frame.packed)
                elif isinstance(frame, frames.Sent):
                    self._progress(sent := sent + 1, len(wanted))
                    if frame.problem:
                        self._warnings.append(
                            f"On {self._host}, part of {frame.key} is lost: {frame.problem}"
                        )
                    else:
                        done[str(frame.key)] = _mark(frame.mark, wanted[frame.key].place)
                elif isinstance(frame, frames.NoteFile):
                    notes.take(frame)
                if size >= _BATCH_BYTES:
                    self._keep(batch, done, wanted)
                    batch, done, size = [], {}, 0
        except EOFError:
            self._keep(batch, done, wanted)
            raise
        self._keep(batch, done, wanted)

    def _keep(
        self, batch: list[Copied], done: dict[str, str], wanted: dict[SessionKey, frames.OfferedSession]
    ) -> None:
        times = {SessionKey(one.owner.client or "", one.owner.session): one.time for one in batch}
        times = {key: 0 for key in wanted if str(key) in done} | times
        with self._replica.archive.reading() as db:
            own = {
                key
                for key in times
                if (summary := catalog.summary_of(db, key))
                and summary.tally.listed
                and not summary.details.machine
            }
        # Where a session is comes first, as it decides who may see the rest.
        places = [_whereabouts(wanted[key], time) for key, time in times.items() if key not in own]
        if copies := places + batch:
            source = Source(
                OWN_CLIENT, f"ssh://{self._host}", Collection(lambda *_: copies), "pulled", 0, 0, 0
            )
            report = self._replica.syncer.take([source._replace(size=sum(len(one.data) for one in batch))])
            self._messages += report.messages
            for gap in report.gaps:
                raise Unreachable(f"What {self._host} sent {gap.cause}", gap.remedy)
        self._marks.save({_MARK + name: mark for name, mark in done.items()})


def _mark(host_mark: str, place: Place) -> str:
    """A repository may get its remote while its sessions stay as they are."""
    return f"{host_mark}\n{place.repository}"


def _whereabouts(listed: frames.OfferedSession, time: int) -> Copied:
    place = listed.place
    seen: dict[str, Json] = {
        name: getattr(place, name) for name in ("machine", "cwd", "project", "repository", "channel", "peer")
    }
    owner = Owner(listed.key.id, client=listed.key.client)
    return Copied(owner, OBSERVED, "lines", time, f"{json.dumps(seen)}\n".encode())


def _line_of(key: SessionKey | None, spawners: dict[SessionKey, SessionKey | None]) -> Iterator[SessionKey]:
    """A session, and each that it is a sub-agent under."""
    while key:
        yield key
        key = spawners.get(key)


def _tombstones(offer: frames.Offer) -> Tombstones:
    first_release = wire.PackedTombstones(
        sessions=offer.forgotten_sessions,
        texts=offer.forgotten_texts,
        notes=offer.forgotten_notes,
        cuts=offer.cuts,
    )
    return (offer.tombstones or first_release).unpacked()
