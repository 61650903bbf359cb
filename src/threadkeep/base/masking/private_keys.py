"""Private keys as blocks of text: whole or cut, escaped, quoted line by line, or with numbered lines."""

import re
from binascii import a2b_base64
from collections.abc import Iterator
from itertools import pairwise

from threadkeep.base.masking.rule import Found, Rule, compiled, pattern_rule

_KIND = "private-key"
_LABEL = r"[A-Z0-9 ]*PRIVATE KEY[A-Z ]*-{4,5}"
_BOUNDARY = rf"-{{4,5}} ?(?:BEGIN|END) {_LABEL}"
# Between two lines of a key: breaks, quotes, line numbers and comment marks, or the path that grep prints.
_GAP = r"(?:\\+[nrt]|[^A-Za-z\\]|\\|\n[\w./-]+[:-])*?"
_FIELD = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*"
_LINE = "[A-Za-z0-9+/=]{16,}"
_AFTER_BEGIN = rf"(?:{_GAP}{_FIELD})*(?:{_GAP}{_LINE})+"
_BEFORE_END = rf"(?:[A-Za-z0-9+/]{{60,}}{_GAP})+[A-Za-z0-9+/=]*{_GAP}$"
_LONGEST = 32 << 10


def _find(data: bytes) -> Iterator[Found]:
    boundaries = [(b"BEGIN" in match.group(), *match.span()) for match in compiled(_BOUNDARY).finditer(data)]
    edges = [(False, 0, 0), *boundaries, (True, len(data), len(data))]
    for (opens, start, body_start), (reopens, body_end, end) in pairwise(edges):
        body = data[body_start:body_end]
        if opens and not reopens and _is_key(body):
            yield _KIND, start, end
        elif opens and (lines := compiled(_AFTER_BEGIN).match(body[:_LONGEST])):
            yield _KIND, start, body_start + lines.end()
        elif not reopens and (lines := compiled(_BEFORE_END).search(body[-_LONGEST:])):
            yield _KIND, body_end - len(lines.group()), end


def _is_key(body: bytes) -> bool:
    """False for the prose or code between two mentions of the boundaries."""
    words = re.findall(rb"[A-Za-z0-9+/=]{4,}", body)
    encoded = sum(len(word) for word in words if len(word) >= 16)
    return 3 * encoded > len(body) or (len(words) == 1 and b" " not in body.strip())


def _is_encoded_key(value: str) -> bool:
    """False for a certificate or a public key, which start alike."""
    return b"PRIVATE" in a2b_base64(value[:48])


RULES = (
    Rule("PRIVATE KEY", _find),
    pattern_rule(_KIND, "LS0tLS1CRUdJTi", "(LS0tLS1CRUdJTi[A-Za-z0-9+/]{34,}=*)", _is_encoded_key),
    pattern_rule(_KIND, "Private-Lines: ", rf"Private-Lines: \d+\s+({_LINE}(?:{_GAP}{_LINE})*)"),
)
