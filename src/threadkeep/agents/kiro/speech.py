"""Who spoke. Kiro's harness writes some prompts for the user, and some replies for the model."""

import re
from collections.abc import Iterator

from threadkeep.formats.items import Turn
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import without

_OWN_PROMPTS = (
    "The user interrupted the tool execution.",
    "I deny this tool request. Ask a follow up question clarifying the expected action",
    "You took too long to respond - try to split up the work into smaller steps.",
)
_OWN_REPLIES = (
    "Tool uses were interrupted, waiting for the next user prompt",
    "Response was interrupted by the user",
    "Response timed out - message took too long to generate",
)
_BEFORE_HOOKS = "Each <HOOK_INSTRUCTION> block below is a separate request that you must address:"
_ATTACHED = ("HOOK_INSTRUCTION", "EnvironmentContext")
_REFUSAL = r"(?s)Tool use was denied by the user\. Reason: (.+)"
_REASON = 500  # Added to a result's part, for the user's words within it.


def prompt(part: int, text: str, time: int | None, anchor: str | None, label: str = "") -> Turn:
    for tag in _ATTACHED:
        text = without(text, f"<{tag}>", f"</{tag}>")
    if (text := text.replace(_BEFORE_HOOKS, "").strip()) in _OWN_PROMPTS:
        return Turn(part, "tool", text, time, anchor, NOTICE)
    return Turn(part, "user", text, time, anchor, label)


def reply(part: int, text: str, time: int | None, anchor: str | None) -> Turn:
    if text in _OWN_REPLIES:
        return Turn(part, "tool", text, time, anchor, NOTICE)
    return Turn(part, "assistant", text, time, anchor)


def refusal(part: int, result: str, time: int | None, call: str | None) -> Iterator[Turn]:
    """The reason that the user gave for denying a call, if its result has one."""
    if reason := re.match(_REFUSAL, result):
        yield Turn(_REASON + part, "user", reason[1], time, call, "refusal")


def prompt_anchor(time: int | None, message: str | None) -> str | None:
    """The second of a prompt is all that the database and a log exported from it are sure to share."""
    return str(time // 1000) if time else message
