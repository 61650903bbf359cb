"""Taking a forgotten text out of a note. It stays a valid note, with the same owner and attachments."""

import re
from contextlib import suppress

from threadkeep.archive.tombstones.texts import MARK, Texts, replaced
from threadkeep.fs.encoding import decode
from threadkeep.notes import front_matter

_STRUCTURE = (
    "project", "conversation", "session", "type", "status", "generated", "timestamp",
    "stale_after", "okf_version", "project_remote",
)  # fmt: skip
# Of a link within the bundle, all but the name of a note, since nothing else is renamed.
_PLACE = re.compile(rb"\]\((?:[^\s):]*/(?=[^\s)/]*\.md\b)|(?![^\s)]*\.md\b)[^\s):]*\))|\A/projects/[^/]*/")
_OWNED_LINE = re.compile(rb"(?m)^(?:%s) *:.*(?:\n[ \t]+.*)*" % "|".join(_STRUCTURE).encode())


def without_texts(data: bytes, texts: Texts) -> bytes:
    """A note with these texts erased. One that has to change becomes UTF-8."""
    if not texts or not texts.found_in((whole := decode(data)).encode()):
        return data
    head, body = front_matter.split(front_matter.with_newlines(whole))
    if head is None or front_matter.is_unclosed(front_matter.with_newlines(whole)):
        clean = _prose(whole, texts, _OWNED_LINE if head else None)
    else:
        clean = front_matter.join(_head(head, texts), _prose(body, texts)).decode()
        clean = clean.replace("\n", "\r\n") if "\r\n" in whole else clean
    return data if clean == whole else clean.encode()


def _head(head: str, texts: Texts) -> str:
    with suppress(front_matter.BadFrontMatter):
        fields = {name: value for name, value in front_matter.parse(head).items() if name not in _STRUCTURE}
        clean = front_matter.with_leaves(fields, lambda text: _prose(text, texts))
        changes = {name: value for name, value in clean.items() if value != fields[name]}
        head = front_matter.updated(head, changes)
        return re.sub(r"(?m)^[ \t]*#.*", lambda comment: texts.erased(comment[0]), head)
    return _prose(head, texts, _OWNED_LINE)


def _prose(text: str, texts: Texts, also_kept: re.Pattern[bytes] | None = None) -> str:
    data = text.encode()
    for found in texts.found_in(data):
        kept = [
            match.span() for pattern in (_PLACE, also_kept) if pattern for match in pattern.finditer(data)
        ]
        spans = (
            span for span in found.spans(data) if not any(a <= span[0] and span[1] <= b for a, b in kept)
        )
        data = replaced(data, ((*span, MARK) for span in spans))
    return data.decode()
