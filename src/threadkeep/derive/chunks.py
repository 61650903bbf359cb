"""`derive`: from a chunk of records to its messages. It touches no database, index or file."""

import json
import re
from collections.abc import Iterator

from threadkeep.archive import messages
from threadkeep.archive.gaps import Flaw
from threadkeep.archive.records import Chunk
from threadkeep.base.errors import ACKNOWLEDGE
from threadkeep.base.masking import Masker
from threadkeep.derive.own_records import CHECKPOINT
from threadkeep.derive.parsing import parse_for_deriving, parse_whole
from threadkeep.derive.reading import read_record
from threadkeep.formats.items import Aside, Touched, Turn, UnknownRecord
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import OUTPUT
from threadkeep.formats.values import leaves, string
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.paths import resolved
from threadkeep.tuples import NamedTuple

_UNKNOWN_TYPES_COUNTED = 50
# The end of a record whose start is lost, with only ids and times left in it.
_WORDLESS_END = rb'[\w.:-]*"?(?:,"\w+":(?:"[\w.:+-]*"|[\w.]+))+}+\s*'
_BLANK = b"\xef\xbb\xbf\x00\x1a \t\r\n"
_GARBLED_REMEDY = f"It is kept, but not searchable. {ACKNOWLEDGE}"
_FORMAT_REMEDY = "It is kept; a newer threadkeep may read it"


class DerivedTurn(NamedTuple):
    """A turn that has words, or is a call's outcome. `shown` is its text masked.

    `folder` is where its session was then.
    """

    turn: Turn
    shown: str
    record: int
    ref: int
    fingerprint: int
    anchor: int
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
    found: list[tuple[Turn, int, int, str | None]] = []
    flaws: list[Flaw] = []
    asides: list[Aside] = []
    for number, data in enumerate(chunk.records()):
        try:
            record = parse_for_deriving(chunk, data, is_bulk)
        except ValueError as error:
            flaws += _garbled(chunk, number, data, error)
            continue
        turns, others, summary, failure = read_record(chunk.client, chunk.kind, record, summary)
        folder = summary.tally.folder or summary.details.cwd
        for aside in others:
            if not isinstance(aside, Touched):
                asides.append(aside)
            elif string(aside.path):
                asides.append(Touched(resolved(aside.path, folder), aside.is_changed))
        for turn in turns:
            if chunk.kind == CHECKPOINT or (turn.role == "summary" and not turn.label):
                summary = _compacted(summary, chunk, turn)
            if turn.text or turn.label == OUTPUT:
                found.append((turn, number, messages.make_ref(seed, data, turn.part), folder))
        if isinstance(failure, UnknownRecord):
            summary = _with_unknown(summary, name := well_formed(str(failure))[:60])
            if _holds_prose(chunk, data):
                flaws.append(Flaw(chunk.id, number, f"has the unknown type {name!r}", _FORMAT_REMEDY))
        elif failure:
            flaws.append(Flaw(chunk.id, number, _shape_fault(failure), _FORMAT_REMEDY))
    # Masking them all together keeps its automaton in the processor's cache.
    shown = [masker.mask(turn.text) for turn, *_ in found]
    return Derived(list(map(_derived, found, shown)), asides, flaws, summary)


def _derived(found: tuple[Turn, int, int, str | None], shown: str) -> DerivedTurn:
    turn, record, ref, folder = found
    fingerprint = messages.fingerprint(turn.role, turn.text)
    anchor = messages.anchor_digest(turn.anchor or turn.time)
    return DerivedTurn(turn, shown, record, ref, fingerprint, anchor, folder)


def _garbled(chunk: Chunk, number: int, data: bytes, error: ValueError) -> Iterator[Flaw]:
    """The flaw of a record that does not parse, if it may have had words."""
    if data.strip(_BLANK) and not re.fullmatch(_WORDLESS_END, data):
        reason = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else error
        yield Flaw(chunk.id, number, f"is not valid JSON ({reason})", _GARBLED_REMEDY)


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


def _holds_prose(chunk: Chunk, data: bytes) -> bool:
    """Whether an unknown record has words to lose. Agents add bookkeeping all the time."""
    try:
        return any(map(_is_prose, leaves(parse_whole(chunk, data))))
    except ValueError:
        return True


def _is_prose(text: str) -> bool:
    """Whether it is no id, path or address. Some scripts need no spaces."""
    is_path = text[:1] in "/~" or text[1:3] in (":\\", ":/") or ("://" in text and " " not in text)
    return not is_path and (text.count(" ") >= 2 or not text.isascii())
