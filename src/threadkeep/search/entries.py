"""A document as the JSON that tantivy takes. This is most of the work of indexing, and needs no index."""

import json
import re
from collections.abc import Iterator

from threadkeep.archive.messages import session_of
from threadkeep.search.analysis import identifier_parts, searchable
from threadkeep.search.retrieval import IndexDocument
from threadkeep.search.traits import traits_of

_HUGE_LENGTH, _PIECE_LENGTH, _OVERLAP_LENGTH = 4 << 20, 16 << 10, 256
# What JSON would have to escape only parts words, as a space does.
_UNESCAPED = bytes(32 if byte < 32 or byte in b'"\\' else byte for byte in range(256))


def entries_of(documents: list[IndexDocument]) -> Iterator[bytes]:
    # Documents go through each step together, which keeps the processor's caches warm.
    for burst in _bursts(documents):
        texts = [document.text for document in burst]
        yield from map(_entry, burst, [*map(searchable, texts)], [*map(identifier_parts, texts)])


def _bursts(documents: list[IndexDocument]) -> Iterator[list[IndexDocument]]:
    yield [document for document in documents if len(document.text) <= _HUGE_LENGTH]
    for document in documents:
        if len(document.text) > _HUGE_LENGTH:
            yield from ([piece] for piece in _pieces(document))


def _entry(document: IndexDocument, folded: str, parts: str) -> bytes:
    message, time, role, _, turn, likeness, kind, _, group, chunk, note, is_piece = document
    fields = [
        f'"id":{message},"session":{session_of(message)},"turn":{turn},"exchange":{document.exchange},',
        f'"traits":{traits_of(kind, folded)},"time":{time},"role":"{role}",',
        f'"parts":"{parts}",' if parts else "",
        f'"likeness":{likeness},' if likeness else "",
        f'"group":{group},' if group is not None else "",
        f'"chunk":{chunk},' if chunk else "",
        f'"note":{json.dumps(note)},' if note else "",
        '"is_piece":true,' if is_piece else "",
    ]
    # In bytes, since one arrow or emoji would make a string two or four times as large.
    words = folded.encode().translate(_UNESCAPED)
    stems = b"" if role == "tool" else b'"stems":"%b",' % words
    return b'{%b%b"words":"%b"}' % ("".join(fields).encode(), stems, words)


def _pieces(document: IndexDocument) -> Iterator[IndexDocument]:
    """A huge text becomes many documents of one id, or memory and merges would grow with it.

    They overlap, so that a phrase is found across a cut.
    """
    text, start = document.text, 0
    while (cut := _next_break(text, start + _PIECE_LENGTH)) < len(text):
        yield document._replace(text=text[start : _next_break(text, cut + _OVERLAP_LENGTH)], is_piece=True)
        start = cut
    yield document._replace(text=text[start:]) if start else document


def _next_break(text: str, position: int) -> int:
    found = re.compile(r"\W").search(text, position)
    return found.start() if found else len(text)
