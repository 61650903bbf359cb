"""Recognising a message of a forgotten period where it is repeated: in a checkpoint, or as metadata."""

from hashlib import sha256

from threadkeep.base.model import SessionKey

_SHORTEST = 4
_OPENING = 40  # A title or a "last prompt" is often cut short.


def digests(key: SessionKey, text: str, by_opening: bool = True) -> set[str]:
    """What a tombstone keeps of a message, and what a string is looked up by."""
    if len(line := " ".join(text.split())) < _SHORTEST:
        return set()
    forms = {line, line[:_OPENING]} if by_opening else {line}
    return {sha256(f"{key} {form}".encode(errors="replace")).hexdigest()[:12] for form in forms}
