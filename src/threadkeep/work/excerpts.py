"""Picking from a message the passage that speaks of something."""

import re
from collections.abc import Iterable

from threadkeep.base.model import Message

_NAME = r"[^\W\d]\w{3,}"
_CODE_NAME = r"[a-z][A-Z]|\w_\w"
_PASSAGE_BREAK = r"\n\s*\n|\n(?=\s*(?:[-*•]|\d+[.)]|\|) )"
_CAUSE = (
    r"(?i)\b(?:because|since|so that|the (?:issue|problem|bug|error|cause|reason|fix)\b|root cause|caused by"
    r"|due to|instead|rather than|otherwise|needs? to|must|requires?|missing|isn't|is not|was not|wasn't"
    r"|doesn't|does not|no longer|to (?:avoid|prevent|keep))"
)
# Too common, in code or in talk of it, to tie a passage to anything.
_COMMON = frozenset(
    """also async await class const else error errors export fail failed false file files from func function
    have import into line none null only return self should string test tests that then this true type used
    when will with""".split()  # noqa: SIM905
)


def names_in(texts: Iterable[str]) -> dict[str, float]:
    """The words that could tie a passage to these texts, each with its worth. An identifier is worth most."""
    found = (word for text in texts for word in re.findall(_NAME, text))
    return {
        word.lower(): 1 if re.search(_CODE_NAME, word) else 0.3
        for word in found
        if word.lower() not in _COMMON
    }


def overlap(text: str, names: dict[str, float]) -> float:
    """The worth of the names that a text uses."""
    return sum(names.get(word, 0) for word in set(re.findall(_NAME, text.lower())))


def gives_reason(text: str) -> bool:
    return bool(re.search(_CAUSE, text))


def passages(text: str) -> list[str]:
    """A text's paragraphs and list items, without its blocks of code."""
    prose = re.sub(r"(?s)```.*?```", "\n\n", text)
    return [passage.strip() for passage in re.split(_PASSAGE_BREAK, prose) if passage.strip()]


def about(message: Message, names: dict[str, float], length: int) -> Message:
    """The message, or if it is too long, its passage that says most about the names, and what fits after."""
    if len(message.text) <= length or not (parts := passages(message.text)):
        return opening(message, length)
    scores = [overlap(part[:length], names) + gives_reason(part) / 2 for part in parts]
    best = scores.index(max(scores))
    text = parts[best]
    for part in parts[best + 1 :]:
        if len(text) + len(part) > length and len(text) > length // 4:
            break
        text += f"\n{part}"
    return opening(message._replace(text=f"… {text}" if best else text), length)


def opening(message: Message, length: int) -> Message:
    return message._replace(text=shortened(message.text, length))


def ending(message: Message, length: int) -> Message:
    if len(message.text) <= length:
        return message
    tail = message.text[-length:]
    return message._replace(text="… " + re.sub(r"\A(?:.{0,200}\n|\S*\s)", "", tail).lstrip())


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else re.sub(r"\s+\S{0,30}\Z", "", text[:length]) + " …"
