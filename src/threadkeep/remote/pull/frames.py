"""What two machines say to each other: after the host's greeting, MessagePack frames with a length each.

    host:    Offer
    puller:  Wish
    host:    for each session its Records and then Sent; each NoteFile; End

The host may send Failed in place of any of these.
"""

from typing import IO

import msgspec
from msgspec import Struct

from threadkeep.archive.catalog import Place
from threadkeep.archive.tombstones.texts import Spelling
from threadkeep.base.model import SessionKey
from threadkeep.formats.sources import Shape
from threadkeep.remote.wire import PackedTombstones

VERSION = 1
_PLACE_FIELDS = 9
GREETING = b"threadkeep-pull"  # Then VERSION and the release, on one line. This must never change.


class OfferedSession(Struct):
    """A session of the host's. Its `mark` changes with its records, and a sub-agent has a `spawner`."""

    key: SessionKey
    place: Place
    is_sealed: bool
    spawner: SessionKey | None
    mark: str


class OfferedNote(Struct):
    path: str
    place: Place
    is_sealed: bool
    session: str | None
    time: int
    gist: str


class Offer(Struct, tag=True):
    """All that the host has, and all that was forgotten there."""

    machine: str
    sessions: list[OfferedSession]
    notes: list[OfferedNote]
    warnings: list[str]
    forgotten_sessions: list[SessionKey]
    forgotten_texts: list[Spelling]
    forgotten_notes: dict[str, int]
    cuts: list[tuple[str, str, int, int]]
    tombstones: PackedTombstones | None = None  # The four above are for the first release, which lacks this.


class Wish(Struct, tag=True):
    """What the puller wants. Each session comes with the mark that it has reached, or an empty one."""

    sessions: list[tuple[SessionKey, str]]
    notes: list[str]


class Records(Struct, tag=True):
    key: SessionKey
    kind: str
    shape: Shape
    time: int
    packed: bytes


class Sent(Struct, tag=True):
    """The end of a session. With a `problem`, some of its records could not be read."""

    key: SessionKey
    mark: str
    problem: str | None


class NoteFile(Struct, tag=True):
    path: str
    data: bytes


class End(Struct, tag=True):
    pass


class Failed(Struct, tag=True):
    cause: str
    remedy: str


Frame = Offer | Wish | Records | Sent | NoteFile | End | Failed

_DECODER = msgspec.msgpack.Decoder(Frame)


def write(stream: IO[bytes], frame: Frame) -> None:
    data = msgspec.msgpack.encode(_as_first_released(frame) if isinstance(frame, Offer) else frame)
    stream.write(len(data).to_bytes(4))
    stream.write(data)


def _as_first_released(offer: Offer) -> Offer:
    """A place travels as an array, and that release refuses a longer one than it knows."""
    sessions = [msgspec.structs.replace(one, place=one.place[:_PLACE_FIELDS]) for one in offer.sessions]
    notes = [msgspec.structs.replace(one, place=one.place[:_PLACE_FIELDS]) for one in offer.notes]
    return msgspec.structs.replace(offer, sessions=sessions, notes=notes)


def read(stream: IO[bytes]) -> Frame:
    """The next frame. Raises EOFError if the stream ends early, and ValueError if it holds another thing."""
    length = stream.read(4)
    if len(length) < 4 or len(data := stream.read(size := int.from_bytes(length))) < size:
        raise EOFError
    frame: Frame = _DECODER.decode(data)
    return frame
