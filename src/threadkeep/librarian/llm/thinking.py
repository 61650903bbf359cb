"""The reasoning that some models write into their text, before the answer."""

import re

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "[THINK]": "[/THINK]",
}
# Some chat templates write the opening tag themselves, so the reply has only the closing one.
_ONLY_CLOSED = re.compile(r"(?:^|\n)</think>|</think>\n\n")


def without_thinking(text: str) -> str:
    """What follows the reasoning. A tag that the answer merely mentions is text."""
    if (answer := _after_block(text)) is not None:
        return answer
    return text if (answer := after_closing(text)) is None else answer


def after_closing(text: str) -> str | None:
    """What follows reasoning that has only its closing tag, or None if there is no such."""
    closing = _ONLY_CLOSED.search(text)
    if closing and not re.search("<think>|```", text[: closing.start()]):
        return text[closing.end() :].lstrip()
    return None


class ThinkingFilter:
    """Passes a stream on from where its answer begins."""

    def __init__(self, awaits_closing: bool) -> None:
        """Make one. If it `awaits_closing`, all is taken for reasoning until a closing tag or the end."""
        self._held, self._is_answering, self._awaits_closing = "", False, awaits_closing

    def passed(self, piece: str) -> str:
        if self._is_answering:
            return piece
        self._held += piece
        answer = _after_block(self._held)
        if answer is None:
            answer = (after_closing(self._held) or "") if self._awaits_closing else self._held
        self._is_answering = not any(tag.startswith(answer.lstrip()) for tag in _TAGS)
        return answer if self._is_answering else ""

    def rest(self) -> str:
        """What was held back, and proved to be no reasoning."""
        return "" if self._is_answering else without_thinking(self._held).strip()


def _after_block(text: str) -> str | None:
    """None if the text does not open with reasoning. One that never ends leaves nothing."""
    for opening, closing in _TAGS.items():
        if text.lstrip().startswith(opening):
            return text.partition(closing)[2].lstrip()
    return None
