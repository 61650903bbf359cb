"""Masks that can be undone, so that a model can file or edit a text without seeing its secrets."""

import re

from threadkeep.base.errors import BadRequest
from threadkeep.base.masking import MASK, Masker
from threadkeep.fs.encoding import well_formed

_MARKER = re.compile(r"\[masked#\d+\]")


class Redactor:
    """Swaps secrets for numbered markers and back. Within a run, a secret keeps its marker."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._markers: dict[bytes, str] = {}

    def hide(self, text: str) -> str:
        return self._masker.mask(well_formed(text), self._mark)

    def restore(self, text: str) -> str:
        """Put secrets back, but not where they would go unrecognised: the next read would show them."""
        restored, used = text, []
        # A later pattern may have matched across an earlier marker.
        for secret, marker in reversed(self._markers.items()):
            if marker in restored:
                used.append((marker, secret.decode(errors="replace")))
                restored = restored.replace(*used[-1])
        shown = self._masker.mask(restored) if used else restored
        for marker, plain in used:
            if shown.count(plain) > without_markers(text).count(plain):
                raise BadRequest(
                    f"{marker} is a secret, which would be exposed where you put it",
                    "Copy it with the name and punctuation around it, exactly as you were shown them",
                )
        return restored

    def _mark(self, secret: bytes) -> bytes:
        return self._markers.setdefault(secret, f"[masked#{len(self._markers) + 1}]").encode()


def without_markers(text: str) -> str:
    return _MARKER.sub(MASK, text)
