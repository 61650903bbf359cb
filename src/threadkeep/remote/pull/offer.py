"""The host's side of a pull. It only reads, and offers nothing that its user has excluded."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import zstandard
from xxhash import xxh3_64_hexdigest

from threadkeep.access.scope import Scope, place_of_note
from threadkeep.archive import catalog, records
from threadkeep.archive.database import Connection
from threadkeep.archive.tombstones import table
from threadkeep.base.errors import StoreError, ThreadkeepError
from threadkeep.base.model import SessionKey, count_text, to_milliseconds
from threadkeep.derive.own_records import OBSERVED
from threadkeep.formats.values import objects
from threadkeep.notes import bundle
from threadkeep.remote import wire
from threadkeep.remote.projects import KnownProjects
from threadkeep.remote.pull import frames
from threadkeep.remote.pull.notes import gist
from threadkeep.remote.replica import Replica

# These say where a session is on one machine, so they must not replace what another has observed.
_WHEREABOUTS = ("path", "cwd", "project", "repository", "machine", "visited")


def serve(replica: Replica, gaps: int, requests: IO[bytes], replies: IO[bytes]) -> None:
    offer = _offer(replica, gaps)
    frames.write(replies, offer)
    replies.flush()
    try:
        wish = frames.read(requests)
    except EOFError:
        return  # The puller has told its user why.
    assert isinstance(wish, frames.Wish)
    sessions, notes = {listed.key for listed in offer.sessions}, {listed.path for listed in offer.notes}
    for key, mark in wish.sessions:
        with replica.archive.reading() as db:
            for frame in _session(db, key, mark) if key in sessions else ():
                frames.write(replies, frame)
    for path in notes.intersection(wish.notes):
        with suppress(ThreadkeepError):  # Deleted since it was offered.
            frames.write(replies, frames.NoteFile(path, bundle.load(replica.settings, path).data))
    frames.write(replies, frames.End())


def _offer(replica: Replica, gaps: int) -> frames.Offer:
    settings, scope, notes = replica.settings, Scope(replica.settings), replica.notebook.all()
    with replica.archive.reading() as db:
        projects, entries = KnownProjects(catalog.places(db)), catalog.entries_and_files(db)
        keys = {entry.row: entry.key for entry in entries}
        sessions = [
            frames.OfferedSession(
                key=entry.key,
                place=place,
                is_sealed=scope.is_sealed(place),
                spawner=keys.get(entry.parent or 0) if entry.session.relation == "subagent" else None,
                mark=_mark(records.outline(db, entry.row)),
            )
            for entry in entries
            if scope.admits(place := projects.identified(entry.place))
        ]
        forgotten = wire.PackedTombstones.of(table.to_pass_on(db, since=1 << 62))
    listed_notes = [
        frames.OfferedNote(
            path=note.path,
            place=place,
            is_sealed=scope.is_sealed(place),
            session=note.session,
            time=to_milliseconds(note.time),
            gist=gist(note),
        )
        for note in notes
        if scope.admits(
            place := projects.identified(place_of_note(note.project, note.conversation, note.repository))
        )
    ]
    unread = (
        [f"its history has {count_text(gaps, 'gap')}; `threadkeep doctor` there says why."] if gaps else []
    )
    return frames.Offer(
        machine=settings.machine_name,
        sessions=sessions,
        notes=listed_notes,
        warnings=unread + notes.warnings,
        forgotten_sessions=forgotten.sessions,
        forgotten_texts=forgotten.for_format_1().texts,
        forgotten_notes=forgotten.notes,
        cuts=forgotten.cuts,
        tombstones=forgotten,
    )


def _mark(outline: list[tuple[int, str, int, int]]) -> str:
    """The digest tells a store that has only grown from one that was restored or has forgotten."""
    return f"{len(outline)} {xxh3_64_hexdigest(json.dumps(outline).encode())}"


def _session(db: Connection, key: SessionKey, mark: str) -> Iterator[frames.Frame]:
    outline = records.outline(db, catalog.row_of(db, key) or 0)
    reached = int(mark.partition(" ")[0] or 0)
    new = outline[reached:] if _mark(outline[:reached]) == mark else outline
    problem, packer = None, zstandard.ZstdCompressor(level=1)
    for number, *_ in new:
        try:
            chunk = records.original(db, records.load_chunk(db, number))
        except StoreError as error:
            problem = str(error)
            continue
        if data := _portable(chunk.records()) if chunk.kind == OBSERVED else chunk.data:
            yield frames.Records(key, chunk.kind, chunk.shape, chunk.time, packer.compress(data))
    yield frames.Sent(key, _mark(outline), problem)


def _portable(lines: list[bytes]) -> bytes:
    kept = ({name: seen[name] for name in seen if name not in _WHEREABOUTS} for seen in objects(lines))
    return b"".join(f"{json.dumps(seen)}\n".encode() for seen in kept if seen)
