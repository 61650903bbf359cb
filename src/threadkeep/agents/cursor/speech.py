"""Whose words a user message holds. Cursor wraps a prompt in `<user_query>`, among blocks of its own."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.speech import Speech
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import mapping, string, timestamp

_OPENING, _CLOSING = "<user_query>", "</user_query>"
_BLOCK = (
    r"(?s)\s*(?:\[Image\]|<(?!user_query>)(timestamp|rules|[a-z]+(?:[_-][a-z]+)+)(?:\s[^>]*)?>(.*?)</\1>)"
)
# Cursor's own prompts, which a transcript does not mark.
_CANNED = (
    "Briefly inform the user about the task result",
    "Perform any necessary follow-up actions in response to the subagent",
    "The beginning of the above subagent result is already visible to the user",
    "Execute the selected diff-tab ",
)
_PLAN_ACCEPTED = "\nImplement the plan as specified, it is attached for your reference."
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIME = (
    rf"\w+, ({'|'.join(_MONTHS)})\w* (\d\d?), (\d{{4}}), (\d\d?):(\d\d)\s([AP])M"
    r" \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)


def prompt(text: str) -> Iterator[Speech]:
    """The words of a message as the model got it. Context, rules and reminders are nobody's."""
    blocks, rest = _leading_blocks(text)
    notices = [body.strip() for name, body in blocks if name.endswith("_notification")]
    if (start := rest.find(_OPENING)) >= 0:
        rest = rest[start + len(_OPENING) :]
        rest = rest.rpartition(_CLOSING)[0] or rest
    yield typed(rest.strip())
    if notices:
        yield Speech("tool", "\n".join(notices), NOTICE)


def _leading_blocks(text: str) -> tuple[list[tuple[str, str]], str]:
    """The name and content of each, and what follows them."""
    position, blocks, pattern = 0, [], re.compile(_BLOCK)
    while found := pattern.match(text, position):
        position = found.end()
        blocks.append((found[1] or "", found[2] or ""))
    return blocks, text[position:]


def typed(text: str) -> Speech:
    """A prompt with no wrapping."""
    is_canned = text.startswith(_CANNED) or _PLAN_ACCEPTED in text[:500]
    return Speech("tool", text, NOTICE) if is_canned else Speech("user", text)


def stated_time(record: Json) -> int | None:
    """The time in a prompt, such as "Sunday, Nov 1, 2026, 1:42 PM (UTC+8)". It is always in English."""
    message = mapping(record.get("message")) or record
    content = message.get("content") if record.get("role") == "user" else None
    parts = content if isinstance(content, list) else [{"text": content}]
    text = "".join(string(mapping(part).get("text")) or "" for part in parts)
    if not (found := re.match(_TIME, dict(_leading_blocks(text)[0]).get("timestamp", ""))):
        return None
    month, day, year, hour, minute, half, sign, hours, minutes = found.groups("0")
    date = f"{year}-{_MONTHS.index(month) + 1:02}-{day:0>2}"
    offset = f"{'-' if sign == '-' else '+'}{hours:0>2}:{minutes:0>2}"
    return timestamp(f"{date}T{int(hour) % 12 + 12 * (half == 'P'):02}:{minute}{offset}")


def answer(text: str) -> str:
    """A transcript has a placeholder wherever the model's reasoning was encrypted."""
    return re.sub(r"(?m)^\[REDACTED\]$\n?", "", text) if "[REDACTED]" in text else text


def summary(text: str) -> str:
    """A compaction's summary, less the words that introduce it."""
    return text.strip().removeprefix("[Previous conversation summary]:")
