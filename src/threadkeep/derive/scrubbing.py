"""Taking words out of a JSON record, and nothing else.

The record's own reader is the judge: an edit is made only if the record still reads as it did, apart from
those words. So no key, tag or id that a reader depends on is touched, whatever its agent calls it. What no
reader looks at is edited too, unless its name shows it to be structure.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from threadkeep.archive.tombstones.texts import MARK, UNMISTAKABLE, Span, Text, replaced
from threadkeep.base.model import SessionKey
from threadkeep.derive.own_records import CHECKPOINT
from threadkeep.derive.reading import read_record
from threadkeep.formats.spec import Layout
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import parse, parse_line
from threadkeep.tuples import NamedTuple

_TOKEN = re.compile(rb'(?s)("[^"\\]*+(?:\\.[^"\\]*+)*+")(\s*:)?|-?\d[\d.eE+-]*')
_IDENTIFIER = re.compile(rb'"[\w$.:-]*"')
_STRUCTURE = re.compile(
    rb'"(?:(?:\w+_)?(?:ids?|uuids?|type|at|time|reason|version|signature|provider|cwd)'
    rb"|\w+(?:Ids?|ID|Uuids?|Type|At|Time|Reason|Signature|Session|Dir)"
    rb'|subtype|kind|role|status|model|timestamp|project)"'
)
_BASE64 = re.compile(rb"[A-Za-z0-9+/]{512,}")


class _Edit(NamedTuple):
    start: int
    end: int
    new: bytes


class _Reading(NamedTuple):
    """A record as its reader sees it: the text of each turn, and all the rest."""

    texts: list[bytes]
    structure: object


class _Token(NamedTuple):
    """A string with its quotes, or a number."""

    start: int
    end: int
    is_structure: bool


class Scrubber:
    """For one kind of a session's records."""

    def __init__(self, key: SessionKey, kind: str, layout: Layout) -> None:
        self._key, self._kind = key, kind
        self._fixed = {f'"{name}"'.encode() for name in layout.fixed_fields}

    def without_text(self, record: bytes, text: Text) -> bytes:
        if not (spans := text.spans(record, is_json=True)):
            return record
        if (before := self._read(record)) is None:
            return text.erased(record)  # A garbled line has no structure to keep.
        wording, structural = _edits(record, spans, text, self._fixed)
        expected = list(map(text.erased, before.texts))

        def reads_alike(after: _Reading) -> bool:
            return after.structure == before.structure and list(map(text.erased, after.texts)) == expected

        made = self._harmless(record, [], wording, reads_alike)
        if expected != before.texts:
            others = [edit for edit in (*wording, *structural) if edit not in made]
            made = self._needed(record, made, others, text, before)
        return replaced(record, made)

    def without_echoes(self, record: bytes, is_echo: Callable[[str], bool]) -> bytes:
        """Replace whole strings that repeat a forgotten message. One that is said anew stays."""
        try:
            edits = [
                _Edit(start + 1, end - 1, MARK)
                for start, end, is_structure in _tokens(record, self._fixed)
                if not is_structure and is_echo(parse(record[start:end]))
            ]
        except ValueError:  # A garbled line.
            return record
        if not edits or (before := self._read(record)) is None:
            return record
        if self._kind != CHECKPOINT:
            edits = self._harmless(record, [], edits, lambda after: after == before)
        return replaced(record, edits)

    def _harmless(
        self, record: bytes, made: list[_Edit], edits: list[_Edit], is_fine: Callable[[_Reading], bool]
    ) -> list[_Edit]:
        """`made`, and those of `edits` after which the record is fine. Halving keeps the readings few."""
        if not edits or ((after := self._read(replaced(record, made + edits))) and is_fine(after)):
            return made + edits
        for half in _halves(edits):
            made = self._harmless(record, made, half, is_fine)
        return made

    def _needed(
        self, record: bytes, made: list[_Edit], edits: list[_Edit], text: Text, before: _Reading
    ) -> list[_Edit]:
        """`made`, and those of `edits` that take the text out of a message, as from a tool's arguments."""

        def shown(edits: list[_Edit]) -> int | None:
            after = self._read(replaced(record, edits))
            if after is None or after.structure != before.structure:
                return None
            pairs = zip(before.texts, after.texts, strict=True)
            is_rest_unchanged = all(old == new or text.spans(old) for old, new in pairs)
            return sum(len(text.spans(one)) for one in after.texts) if is_rest_unchanged else None

        if not edits or not (left := shown(made)):
            return made
        if (then := shown(made + edits)) is not None and (then >= left or left - then >= len(edits)):
            return made if then >= left else made + edits
        for half in _halves(edits):
            made = self._needed(record, made, half, text, before)
        return made

    def _read(self, record: bytes) -> _Reading | None:
        """None if it is not JSON."""
        try:
            parsed = parse_line(record)
        except ValueError:
            return None
        turns, _, after, failure = read_record(
            self._key.client, self._kind, parsed, Summary(self._key.id, {})
        )
        details = after.details._replace(acp=None)
        links = after.links._replace(child_names={}, leaf_titles={})
        session = (details, after.lineage._replace(visited=()), links, after.tally._replace(branch=None))
        wordless = [turn._replace(text="", work=None, snapshot=None) for turn in turns]
        structure = (wordless, session, type(failure))
        return _Reading([turn.text.encode() for turn in turns], structure)


def _edits(
    record: bytes, spans: list[Span], text: Text, fixed: set[bytes]
) -> tuple[list[_Edit], list[_Edit]]:
    """The edits that would remove the text: from words, and from what looks like structure."""
    images = [found.span() for found in _BASE64.finditer(record)] if text.length < UNMISTAKABLE else []
    wording: list[_Edit] = []
    structural: list[_Edit] = []
    waiting = [span for span in reversed(spans) if not any(a <= span[0] < b for a, b in images)]
    for start, end, is_structure in _tokens(record, fixed):
        inside = []
        while waiting and waiting[-1][0] < end:
            inside.append(waiting.pop())
        if record[start] == ord('"'):
            edits = [_Edit(first, last, MARK) for first, last in inside if start < first and last < end]
            (structural if is_structure else wording).extend(edits)
        elif inside := [
            (first - start, last - start) for first, last in inside if start <= first < last <= end
        ]:
            number = replaced(record[start:end], ((*span, MARK) for span in inside))
            structural.append(_Edit(start, end, b'"%s"' % number))
        if not waiting:
            break
    return wording, structural


def _tokens(record: bytes, fixed: set[bytes]) -> Iterator[_Token]:
    """A record's strings and numbers. A key is structure, unless it is a path or a question."""
    key = b""
    for found in _TOKEN.finditer(record):
        if found[2]:
            key = found[1]
            yield _Token(*found.span(1), bool(_IDENTIFIER.fullmatch(key)))
        else:
            yield _Token(*found.span(), not found[1] or key in fixed or bool(_STRUCTURE.fullmatch(key)))


def _halves(edits: list[_Edit]) -> Sequence[list[_Edit]]:
    middle = len(edits) // 2
    return (edits[:middle], edits[middle:]) if middle else ()
