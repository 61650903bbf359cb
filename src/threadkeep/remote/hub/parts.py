"""What the hub lacks of one session, masked, in parts small enough to pack into batches."""

import json
import os
from collections.abc import Iterator

import msgspec
from xxhash import xxh3_64

from threadkeep.archive import catalog, gaps, messages, versions
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row, number_of, ref_text
from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.base.errors import StoreError
from threadkeep.base.masking import Masker
from threadkeep.base.model import size_text, to_milliseconds
from threadkeep.continuity.checkpoints import files
from threadkeep.continuity.checkpoints.store import Checkpoints
from threadkeep.derive.filtering import cleaned_messages
from threadkeep.derive.loading import Loader
from threadkeep.derive.own_records import CHECKPOINT
from threadkeep.fs.encoding import well_formed
from threadkeep.remote import wire
from threadkeep.remote.hub.chosen import LocalSession, project_of
from threadkeep.remote.hub.link import Link
from threadkeep.search.index import generation_of
from threadkeep.sync.run import DERIVATION
from threadkeep.tuples import NamedTuple

SESSION_CURSOR = "session "

_READING = "reading "
_PARTS_IN_A_BATCH = 4
_ENVELOPE_BYTES = 4096
_CUT = "\n[The rest is too long for the hub. The machine that pushed this has all of it.]"


class Limits(NamedTuple):
    """The most that one request may hold."""

    bytes: int
    messages: int


class Reached(NamedTuple):
    """The hub has a session's first `rows`, whose `digest` tells whether a rebuild has changed them.

    `held` of them are messages there. `state` is that of the session when nothing was left to send.
    """

    rows: int = 0
    digest: str = ""
    held: int = 0
    checkpoint: str = ""
    state: str = ""


class _Reading(NamedTuple):
    """What one version of a reader made of a session when it was last pushed: each message's time by ref."""

    reader: int
    times: dict[str, int]


class Part(NamedTuple):
    """A piece of a push. Its `cursors` hold once the hub has stored it, and every part before it."""

    content: wire.PushedSession | wire.PushedNote
    size: int
    cursors: dict[str, str | None]
    machine: str | None = None


class PartMaker:
    def __init__(self, link: Link, db: Connection, warnings: list[str]) -> None:
        self._link, replica = link, link.replica
        self._masker: Masker = replica.syncer.masker(db)
        self._checkpoints, self._warnings = Checkpoints(replica.settings), warnings
        self._generation = generation_of(db)
        self._outdated = versions.outdated_clients(db)
        self._masking = json.dumps([DERIVATION, self._masker.own_patterns]).encode()
        folder = os.path.join(replica.settings.store, files.FOLDER)
        self._checkpointed = set(os.listdir(folder) if os.path.isdir(folder) else ())

    def state(self, db: Connection, listed: LocalSession) -> str:
        """A digest that changes whenever there may be something to send. It reads no message."""
        session = listed.session._replace(path=None, on_disk=False)
        facts = session, listed.place.repository, listed.parent, listed.origin, self._generation
        checkpoint = os.path.basename(self._latest_checkpoint(listed))
        content = checkpoint, messages.numbered(db, listed.row), self._reader(db, listed)
        return xxh3_64(ascii((*facts, *content)).encode()).hexdigest()

    def parts(
        self, db: Connection, listed: LocalSession, reached: Reached, gone: Tombstones, limits: Limits
    ) -> Iterator[Part]:
        """What the hub lacks, in at least one part: the session's description may be all that is new."""
        rows, digest = messages.as_numbered(db, listed.row), xxh3_64()
        for row in rows[: reached.rows]:
            digest.update(self._stamp(row))
        reading = _Reading(self._reader(db, listed), {ref_text(row.ref): row.time for row in rows})
        reading_name = _READING + wire.session_digest(listed.key)
        stored = self._link.marks.get(reading_name)
        before = _Reading(*json.loads(stored)) if stored else reading
        is_reread = before.reader != reading.reader
        start = reached.rows if digest.hexdigest() == reached.digest and not is_reread else 0
        digest = digest if start else xxh3_64()
        # The hub's copy may date from before a secret was known as one.
        replaces = bool(reached.rows != start or self._masker.own_patterns)
        head, loader = self._described(listed), Loader(db, self._masker)
        empty = _size(head)
        room = limits.bytes - empty - _ENVELOPE_BYTES
        session, size, held, prose, is_whole = _blank(head), empty, 0, 0, True
        session.retired = [
            ref_text(row.ref) for row in rows if row.successor and number_of(row.successor) >= start
        ]
        session.retired += map(ref_text, messages.former_refs(db, listed.row)) if not start else ()
        session.retired += _dropped(db, listed, before, reading) if is_reread else ()
        size += _size(session.retired)

        def reached_at(count: int) -> Reached:
            return Reached(rows=count, digest=digest.hexdigest(), held=held, checkpoint=reached.checkpoint)

        def part(done: Reached) -> Part:
            cursors: dict[str, str | None] = {SESSION_CURSOR + str(listed.key): json.dumps(done)}
            if done.state:
                cursors[reading_name] = json.dumps(reading)
            return Part(session, size, cursors if is_whole else {}, listed.session.machine)

        for number, row in enumerate(rows):
            prose += row.role != "tool"
            is_wanted = not (row.successor or gone.covers(row.time, listed.key))
            if number >= start and is_wanted:
                try:
                    message = self._message(loader, row, prose)
                except StoreError as error:
                    if is_whole:
                        self._warnings.append(f"Part of {listed.key} was left out: {error}")
                    is_whole = False
                    continue
                length = self._fit(message, room)
                is_full = len(session.messages) >= limits.messages // _PARTS_IN_A_BATCH
                if session.messages and (is_full or size + length > room // _PARTS_IN_A_BATCH):
                    yield part(reached_at(number))
                    session, size = _blank(head), empty
                session.messages.append(message)
                if is_reread or (replaces and row.masked):
                    session.retired.append(message.ref)
                size += length
            held += is_wanted
            if number >= start:
                digest.update(self._stamp(row))
        done, path = reached_at(len(rows)), self._latest_checkpoint(listed)
        name = os.path.basename(path)
        if name and self._masker.own_patterns:  # So that a new one has it sent again.
            name += f" {xxh3_64(self._masking).hexdigest()}"
        if name not in ("", reached.checkpoint):
            yield part(done)
            session = _blank(head)
            session.checkpoints = self._checkpoint(path, listed, gone, room)
            size = _size(session)
        yield part(done._replace(checkpoint=name, state=self.state(db, listed)))

    def _reader(self, db: Connection, listed: LocalSession) -> int:
        """The version of the reader that made the session's rows. It lags until a sync remakes them."""
        if listed.key.client in self._outdated and (summary := catalog.load_summary(db, listed.row)):
            return summary.version
        return versions.current(listed.key.client)

    def _stamp(self, row: Row) -> bytes:
        return b"%d %d %b;" % (row.ref, row.fingerprint, self._masking if row.masked else b"")

    def _described(self, listed: LocalSession) -> wire.PushedSession:
        session = listed.session
        started, updated = (max(to_milliseconds(moment), 0) for moment in (session.started, session.updated))
        title, agent, key, cwd = (
            text and self._masked(text) for text in (session.title, session.agent, session.key, session.cwd)
        )
        return wire.PushedSession(
            client=listed.key.client,
            id=listed.key.id,
            project=project_of(listed.place),
            started=started,
            updated=updated,
            title=title,
            agent=agent,
            key=key,
            cwd=cwd,
            channel=session.channel,
            peer=session.peer,
            relation=session.relation,
            parent=listed.parent,
            origin=listed.origin,
            depth=session.depth,
        )

    def _message(self, loader: Loader, row: Row, prose: int) -> wire.PushedMessage:
        message = loader.load(row)
        kind, failed, touched = loader.details(row)
        return wire.PushedMessage(
            ref=message.ref,
            role=row.role,
            time=max(row.time, 0),
            text=message.text,
            number=number_of(row.id),
            prose=0 if row.role == "tool" else prose,
            anchor=row.anchor,
            label=message.label,
            kind="checkpoint" if kind == CHECKPOINT else "message",
            failed=bool(failed),
            files=[self._masked(path) for path in touched if isinstance(path, str)],
        )

    def _fit(self, message: wire.PushedMessage, room: int) -> int:
        """Cuts one that no request could hold. Returns its size, with its place in `retired`."""
        if (size := _size(message)) > room:
            self._warnings.append(
                f"The message {message.ref} is {size_text(size)}, and the hub has only its start."
            )
            text, message.files = message.text, message.files[:100]
            while text and size > room:
                text = text[: len(text) * room // size * 15 // 16]
                message.text = text + _CUT
                size = _size(message)
        return size + len(message.ref) + 4

    def _latest_checkpoint(self, listed: LocalSession) -> str:
        has_any = self._checkpointed and files.folder_name(listed.key.id) in self._checkpointed
        return (has_any and self._checkpoints.latest_path(listed.key.id)) or ""

    def _checkpoint(
        self, path: str, listed: LocalSession, gone: Tombstones, room: int
    ) -> list[wire.PushedCheckpoint]:
        try:
            saved = files.read_messages(path)
        except StoreError as error:
            self._warnings.append(str(error))
            return []
        time = to_milliseconds(files.describe(path, listed.key.id).time)
        is_forgotten = gone.covers_checkpoint(listed.key, to_milliseconds(listed.session.started), time)
        if is_forgotten or saved.get("client") not in (None, listed.key.client):
            return []
        masked = self._masker.mask_json(cleaned_messages(gone, listed.key, saved["messages"]))
        clean = well_formed(json.dumps(masked, ensure_ascii=False)).encode()
        checkpoint = wire.PushedCheckpoint(files.digest(clean), time, json.loads(clean))
        if (size := _size(checkpoint)) > room:
            self._warnings.append(
                f"The checkpoint of {listed.key} is {size_text(size)}, so the hub has only its words."
            )
            return []
        return [checkpoint]

    def _masked(self, text: str) -> str:
        return self._masker.mask(well_formed(text))


def _dropped(db: Connection, listed: LocalSession, before: _Reading, now: _Reading) -> list[str]:
    """The refs that were pushed from here, and that the new reader no longer yields.

    What was lost here to damage or to `retention_days` is not among them: the hub may have the only copy.
    """
    missing = [ref for ref in before.times if ref not in now.times]
    if not missing or gaps.has_gaps(db, listed.row):
        return []
    expired_until = table.load(db).expired_until
    return [ref for ref in missing if before.times[ref] > expired_until]


def _blank(head: wire.PushedSession) -> wire.PushedSession:
    return msgspec.structs.replace(head, messages=[], retired=[])


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))
