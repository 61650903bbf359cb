"""The two kinds of checkpoint file. Each is named `<time in ns>-<digest of its content>`.

`.json` is one object with `messages`. `.tail` is a line of JSON that lists segments of an agent's
files, followed by their bytes as one zstd frame.
"""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import zstandard
from xxhash import xxh3_128_hexdigest

from threadkeep.base.errors import StoreError
from threadkeep.base.model import Json, to_datetime
from threadkeep.formats.sources import Owner, Segment
from threadkeep.fs.private import open_regular
from threadkeep.tuples import NamedTuple

FOLDER = "checkpoints"
MESSAGES, TAIL = ".json", ".tail"

_NAME = r"(\d{20})-([0-9a-f]{32})\.(?:json|tail)"


class Checkpoint(NamedTuple):
    """`kind` is "messages", or "transcript" for the new bytes of an agent's own files."""

    session: str
    kind: str
    time: datetime
    path: str
    size: int


def folder_name(session: str) -> str:
    """Readable, but told apart by a hash, since ids may differ only in case or punctuation."""
    from hashlib import sha256

    hint = re.sub(r"[^a-z0-9]+", "_", session.lower())[:40]
    return f"{hint}-{sha256(session.encode(errors='surrogatepass')).hexdigest()[:32]}"


def saved_names(names: Sequence[str]) -> list[str]:
    """Those that are checkpoints, the oldest first."""
    return sorted(name for name in names if re.fullmatch(_NAME, name))


def digest(content: bytes) -> str:
    return xxh3_128_hexdigest(content)


def heading_of(path: str) -> Json:
    """The first line of either kind says whose it is."""
    with open_regular(path) as file:
        line = file.readline()
    return json.loads(line.rstrip(b",\n") + b"}" if path.endswith(MESSAGES) else line)


def describe(path: str, session: str) -> Checkpoint:
    time = to_datetime(int(os.path.basename(path)[:20]) // 1_000_000)
    return Checkpoint(
        session, "messages" if path.endswith(MESSAGES) else "transcript", time, path, os.path.getsize(path)
    )


def encode_messages(messages: list[Json]) -> bytes:
    """msgspec is several times faster, but refuses half an emoji and silently changes what is not JSON."""
    import msgspec.json

    with suppress(TypeError, ValueError, OverflowError):
        if msgspec.json.decode(body := msgspec.json.encode(messages)) == messages:
            return body
    return json.dumps(messages, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def pack_messages(heading: dict[str, Json], messages: bytes) -> bytes:
    return b'%s,\n"messages":%s}\n' % (json.dumps({"format": 1, **heading}).encode()[:-1], messages)


def pack_tail(session: str, segments: Sequence[Segment]) -> bytes:
    listed = [
        segment._asdict() | {"data": len(segment.data), "owner": segment.owner._asdict()}
        for segment in segments
    ]
    heading = json.dumps({"format": 1, "session_id": session, "stretches": listed}).encode()
    packer = zstandard.ZstdCompressor(level=1, threads=2)  # A hook is waiting.
    return heading + b"\n" + packer.compress(b"".join(segment.data for segment in segments))


def read_messages(path: str) -> Json:
    return json.loads(verified(path))


def read_tail(path: str) -> list[Segment]:
    heading, _, frame = verified(path).partition(b"\n")
    data, position, segments = zstandard.decompress(frame), 0, []
    for listed in json.loads(heading)["stretches"]:
        own = data[position : (position := position + listed["data"])]
        segments.append(Segment(**listed | {"data": own, "owner": Owner(**listed["owner"])}))
    return segments


def verified(path: str) -> bytes:
    try:
        with open_regular(path) as file:
            content = file.read()
    except OSError as error:
        raise StoreError(
            f"Cannot read the checkpoint {path}: {error.strerror}", "Check its permissions"
        ) from error
    if digest(content) not in os.path.basename(path):
        raise StoreError(f"The checkpoint {path} is damaged", "Delete it to fall back on the one before")
    return content
