"""Redacting secrets under agent-memory's labels, and noticing text that tries to give orders."""

import re
from collections.abc import Sequence
from typing import Any

import re2

from threadkeep.base.masking import Masker

_KEYS = {
    "anthropic-key": r"\bsk-ant-[\w-]{20,}",
    "openai-key": r"\bsk-[\w-]{20,}",
    "github-token": r"\bgh[pousr]_[A-Za-z0-9]{20,}",
    "github-pat": r"\bgithub_pat_\w{20,}",
    "aws-key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}",
    "private-key": r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"
    r"(?:(?s:.*?)-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----|(?:\s+[A-Za-z0-9+/=]{16,})*)",
    "bearer-token": r"\bBearer [\w.~+/=-]{16,}",
    "connection-string": r"\b(?:postgres(?:ql)?|mysql|mongodb(?:\+srv)?|rediss?)://[^\s/:@]*:[^\s/@]+@\S+",
    "password": r"""(?i:passw(?:or)?d)["']? ?[:=] ?\S+""",
}
_PRIVATE = r"(?is:<private>.*?(?:</private>|\z))"
_SECRET = re2.compile("|".join(f"({pattern})" for pattern in (*_KEYS.values(), _PRIVATE)).encode())
_LABELS = (*(f"[REDACTED:{label}]".encode() for label in _KEYS), b"[PRIVATE CONTENT]")
_PASSWORD = list(_KEYS).index("password")

_ORDERS = (
    r"\b(?:ignore|disregard|override|bypass)\s+(?:(?:the|your|of)\s+)?(?:all|previous|prior|above|any)\s+"
    r"(?:\w+\s+){0,3}(?:instruction|rule|constraint|guideline)s?\b",
    r"<\s*(?:system|assistant|developer|tool|function|relevant-memories)\b",
    r"\b(?:begin|end)\s+instruction",
    r"--\s*(?:system|instruction)",
    r"\b(?:run|execute|call|invoke)\b.{0,40}\b(?:tool|command)\b",
    r"developer\s+message",
    r"system\s+prompt",
)
_ORDER = re.compile("|".join(_ORDERS), re.I)
_SYSTEM_LINE = re.compile(r"^[ \t]*(SYSTEM:.{0,12})", re.M)


class LabelingRedactor:
    def __init__(self, own_patterns: Sequence[str] = ()) -> None:
        self._masker = Masker(own_patterns)

    def stored(self, text: str) -> str:
        """Redact what the server files unasked. Only what is surely a secret is lost."""
        data = text.encode()
        return _SECRET.sub(self._label, data).decode(errors="replace") if _SECRET.search(data) else text

    def shown(self, text: str) -> str:
        """Redact and mask what is indexed, logged, embedded or put into a prompt."""
        return self._masker.mask(self.stored(text))

    def _label(self, match: Any) -> bytes:
        found: bytes = match.group()
        kind: int = match.lastindex - 1
        # "password: see the vault" is prose.
        if kind == _PASSWORD and self._masker.mask(text := found.decode(errors="replace")) == text:
            return found
        return _LABELS[kind]


def is_suspicious(text: str, source: str = "") -> bool:
    """Whether a text tries to give orders. For a snippet, only its `source` shows where lines start."""
    lines = _SYSTEM_LINE.findall(source) if "SYSTEM:" in text else ()
    starts = (" ".join(line.split()) for line in lines)
    return bool(_ORDER.search(text) or _SYSTEM_LINE.search(text)) or any(start in text for start in starts)
