"""`derive`: from a chunk of records to its messages. It touches no database, index or file."""

import json
import re
from collections.abc import Callable
from functools import cache

from threadkeep.archive import messages
from threadkeep.archive.gaps import Flaw
from threadkeep.archive.records import Chunk
from threadkeep.base.errors import ACKNOWLEDGE
from threadkeep.base.masking import Masker
from threadkeep.base.model import Json
from threadkeep.derive.own_records import CHECKPOINT
from threadkeep.derive.reading import read_record
from threadkeep.formats.items import Aside, Touched, Turn, UnknownRecord
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import OUTPUT
from threadkeep.formats.values import leaves, parse_line, string
from threadkeep.fs.encoding import decode, well_formed
from threadkeep.fs.paths import resolved
from threadkeep.tuples import NamedTuple

_UNKNOWN_TYPES_COUNTED = 50
_LARGE_BYTES = 1 << 20
# The end of a record whose start is lost, with only ids and times left in it.
_WORDLESS_END = rb'[\w.:-]*"?(?:,"\w+":(?:"[\w.:+-]*"|[\w.]+))+}+\s*'
_BLANK = b"\xef\xbb\xbf\x00\x1a \t\r\n"
_GARBLED_REMEDY = f"It is kept, but not searchable. {ACKNOWLEDGE}"
_FORMAT_REMEDY = "It is kept; a newer threadkeep may read it"


class DerivedTurn(NamedTuple):
    """A turn that has words, or is a call's outcome. `shown` is its text masked.

    `files` are those of its whole record, and `folder` is where its session was then.
    """

    turn: Turn
    shown: str
    record: int
    ref: int
    fingerprint: int
    anchor: int
    files: list[str]
    folder: str | None


class Derived(NamedTuple):
    """The paths in `asides` are whole, as far as the session's folder is known."""

    turns: list[DerivedTurn]
    asides: list[Aside]
    flaws: list[Flaw]
    summary: Summary


def derive(chunk: Chunk, summary: Summary, masker: Masker, is_bulk: bool = False) -> Derived:
    """Read a chunk, given its session's summary before it. `is_bulk` makes a quicker parser worth loading."""
    summary, seed = summary._replace(state=dict(summary.state)), messages.ref_seed(chunk.key)
    turns, flaws = [], []
    asides: list[Aside] = []
    for number, data in enumerate(chunk.records()):
        try:
            record = _parse(chunk, data, is_bulk)
        except ValueError as error:
            if data.strip(_BLANK) and not re.fullmatch(_WORDLESS_END, data):
                reason = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else error
                flaws.append(Flaw(chunk.id, number, f"is not valid JSON ({reason})", _GARBLED_REMEDY))
            continue
        reading = read_record(chunk.client, chunk.kind, record, summary)
        summary = reading.summary
        folder = summary.tally.folder or summary.details.cwd
        for aside in reading.asides:
            if not isinstance(aside, Touched):
                asides.append(aside)
            elif string(aside.path):
                asides.append(aside._replace(path=resolved(aside.path, folder)))
        for turn in reading.turns:
            if chunk.kind == CHECKPOINT or (turn.role == "summary" and not turn.label):
                summary = _compacted(summary, chunk, turn)
            if turn.text or turn.label == OUTPUT:
                derived = DerivedTurn(
                    turn=turn,
                    shown=masker.mask(turn.text),
                    record=number,
                    ref=messages.make_ref(seed, data, turn.part),
                    fingerprint=messages.fingerprint(turn.role, turn.text),
                    anchor=messages.anchor_digest(turn.anchor or turn.time),
                    files=reading.files if turn.role == "tool" else [],
                    folder=folder,
                )
                turns.append(derived)
        if isinstance(reading.failure, UnknownRecord):
            summary = _with_unknown(summary, name := well_formed(str(reading.failure))[:60])
            if _holds_prose(record):
                flaws.append(Flaw(chunk.id, number, f"has the unknown type {name!r}", _FORMAT_REMEDY))
        elif reading.failure:
            flaws.append(Flaw(chunk.id, number, _shape_fault(reading.failure), _FORMAT_REMEDY))
    return Derived(turns, asides, flaws, summary)


def _parse(chunk: Chunk, data: bytes, is_bulk: bool) -> Json:
    if chunk.shape == "lines" and (is_bulk or len(data) > _LARGE_BYTES):
        try:
            return _quick_parser()(data)
        except (ValueError, RecursionError):
            pass  # It refuses half an emoji, a BOM and invalid UTF-8, which we repair.
    return decode(data) if chunk.shape == "text" else parse_line(data)


def _compacted(summary: Summary, chunk: Chunk, turn: Turn) -> Summary:
    """The summary after a compaction. An agent may encrypt what it keeps, so that its turn has no words."""
    time = chunk.time + 1 if chunk.kind == CHECKPOINT else turn.time or summary.tally.updated or 0
    return summary._replace(tally=summary.tally._replace(compacted=max(summary.tally.compacted, time)))


def _with_unknown(summary: Summary, name: str) -> Summary:
    counts = summary.tally.unknown
    if name not in counts and len(counts) >= _UNKNOWN_TYPES_COUNTED:
        return summary
    return summary._replace(tally=summary.tally._replace(unknown={**counts, name: counts.get(name, 0) + 1}))


def _shape_fault(error: Exception) -> str:
    """A flaw's cause. An exception's own text may quote the record, and so a secret."""
    return (
        f"has an unexpected shape ({'nested too deeply' if 'nested' in str(error) else type(error).__name__})"
    )


@cache
def _quick_parser() -> Callable[[bytes], Json]:
    """A parser three times as fast as `json`, in half the memory, but slow to import."""
    from msgspec.json import decode

    return decode


def _holds_prose(record: Json) -> bool:
    """Whether an unknown record has words to lose. Agents add bookkeeping all the time."""
    try:
        return any(map(_is_prose, leaves(record)))
    except ValueError:
        return True


def _is_prose(text: str) -> bool:
    """Whether it is no id, path or address. Some scripts need no spaces."""
    is_path = text[:1] in "/~" or text[1:3] in (":\\", ":/") or ("://" in text and " " not in text)
    return not is_path and (text.count(" ") >= 2 or not text.isascii())
