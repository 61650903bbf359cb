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
    closing = _ONLY_CLOSED.search(text)
    if closing and not re.search("<think>|```", text[: closing.start()]):
        return text[closing.end() :].lstrip()
    return text


class ThinkingFilter:
    """Passes a stream on from where its answer begins."""

    def __init__(self) -> None:
        self._held, self._is_answering = "", False

    def passed(self, piece: str) -> str:
        if self._is_answering:
            return piece
        self._held += piece
        answer = self._held if (after := _after_block(self._held)) is None else after
        self._is_answering = not any(tag.startswith(answer.lstrip()) for tag in _TAGS)
        return answer if self._is_answering else ""

    def rest(self) -> str:
        """What was held back as the start of a tag, and was none."""
        return "" if self._is_answering else without_thinking(self._held).strip()


def _after_block(text: str) -> str | None:
    """None if the text does not open with reasoning. One that never ends leaves nothing."""
    for opening, closing in _TAGS.items():
        if text.lstrip().startswith(opening):
            return text.partition(closing)[2].lstrip()
    return None
