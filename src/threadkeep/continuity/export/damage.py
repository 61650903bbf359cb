"""Telling damage to an agent's file from a rewrite by the agent.

An agent that rewrites a file leaves whole records in it. Damage loses records, and leaves either
rubbish or only a beginning. A rewrite that does nothing but drop the last records looks like a cut,
and is taken for one: the longer version holds all that the shorter does.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Literal

from threadkeep.archive import sources
from threadkeep.archive.database import Connection
from threadkeep.archive.records import split_lines
from threadkeep.archive.sources import Kept
from threadkeep.base.errors import Unreadable
from threadkeep.formats import tail
from threadkeep.formats.unfolding import Unfolding, folded, unfolding_of
from threadkeep.formats.values import mapping, objects, parse
from threadkeep.fs.private import open_regular

Damage = Literal["emptied", "cut short", "garbled"]
State = Literal["present", "different"] | Damage

_Records = Callable[[], Iterable[bytes]]

_BLANK = b"\xef\xbb\xbf \t\r\n"
_RECORDS_SAMPLED = 1000


def last_sound(db: Connection, versions: list[Kept]) -> Kept:
    """Of a file's versions, the oldest first, the last that is not a damaged form of the one before."""
    # Some agents rewrite a file at every turn, so the comparison starts at a late version with records.
    start = max(len(versions) - sources.RESTORABLE_VERSIONS, 0)
    while start and next(objects(_kept(db, versions[start])), None) is None:
        start -= 1
    sound = versions[start]
    for later in versions[start + 1 :]:
        if not _damage(sound.shape, partial(_kept, db, sound), partial(_kept, db, later)):
            sound = later
    return sound


def state_of(db: Connection, sound: Kept, path: str, scratch: str) -> State:
    """How the file at `path` compares with a sound version. It is `present` if it starts with that."""
    is_log = sound.shape == "lines"
    try:
        with tail.open_lines(path, scratch, _unfolding(db, sound)) if is_log else open_regular(path) as file:
            if all(
                file.read(len(piece)) == piece for piece in sources.content(db, sound.source, sound.version)
            ):
                return "present"

            def records() -> Iterable[bytes]:
                file.seek(0)
                return file if is_log else [file.read()]

            return _damage(sound.shape, partial(_kept, db, sound), records) or "different"
    except Unreadable:
        return "garbled"  # It no longer decompresses, or is no JSON document any more.


def as_file(db: Connection, kept: Kept) -> Iterator[bytes]:
    """A version as its agent wrote it, piece by piece."""
    if _unfolding(db, kept):
        return iter([folded(_kept(db, kept))])
    return sources.content(db, kept.source, kept.version)


def _unfolding(db: Connection, kept: Kept) -> Unfolding | None:
    return unfolding_of(next(_kept(db, kept), b"")) if kept.shape == "lines" else None


def _kept(db: Connection, kept: Kept) -> Iterator[bytes]:
    for piece in sources.content(db, kept.source, kept.version):
        yield from split_lines(piece) if kept.shape == "lines" else [piece]


def _damage(shape: str, earlier: _Records, later: _Records) -> Damage | None:
    if not any(map(_has_content, later())):
        return "emptied"
    if shape == "lines":
        return _damage_to_lines(earlier, later)
    before, after = b"".join(earlier()), b"".join(later())
    is_cut = len(after.strip()) < len(before.strip()) and before.startswith(after)
    is_sound = _is_json if shape == "json" else _is_text
    return "cut short" if is_cut else "garbled" if is_sound(before) and not is_sound(after) else None


def _damage_to_lines(earlier: _Records, later: _Records) -> Damage | None:
    before, after = _digests(earlier()), _digests(later())
    known, left = set(before), set(after)
    if known <= left:
        return None
    lost = sum(1 for _ in objects(line for line in earlier() if _digest(line) not in left))
    fields = {name for record in islice(objects(earlier()), _RECORDS_SAMPLED) for name in record}
    # For each new line, whether it is a record like the agent's others.
    new = [_is_record(line, fields) for line in later() if _has_content(line) and _digest(line) not in known]
    if lost <= sum(new):
        return None
    whole = after[:-1]
    if whole == before[: len(whole)]:
        cut = next(islice(filter(_has_content, later()), len(whole), None))
        original = next(islice(filter(_has_content, earlier()), len(whole), None))
        if original.startswith(cut.rstrip()):
            return "cut short"
    return None if all(new) else "garbled"


def _has_content(line: bytes) -> bool:
    return bool(line.strip(_BLANK))


def _digests(lines: Iterable[bytes]) -> list[int]:
    return list(map(_digest, filter(_has_content, lines)))


def _digest(line: bytes) -> int:
    return hash(line.strip(_BLANK))


def _is_record(line: bytes, fields: set[str]) -> bool:
    """Stricter than reading, which repairs bytes that no agent writes."""
    try:
        return not fields.isdisjoint(mapping(json.loads(line.strip(_BLANK).decode())))
    except (ValueError, RecursionError):
        return False


def _is_json(data: bytes) -> bool:
    try:
        return isinstance(parse(data), dict | list)
    except ValueError:
        return False


def _is_text(data: bytes) -> bool:
    return b"\0" not in data and data.decode(errors="ignore").encode() == data
