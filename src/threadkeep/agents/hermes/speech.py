"""Who spoke, in Hermes's user rows and in its tools' results."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.items import Turn
from threadkeep.formats.prompts import parted
from threadkeep.formats.values import string

_REPORT = "[ASYNC DELEGATION"  # It repeats the goal and the answer that the sub-agent's own session has.
_SKILL = r'\[(?:IMPORTANT|SYSTEM): The user has invoked the "([^"\n]+)" skill( bundle)?'
_SKILL_REQUEST = "The user has provided the following instruction alongside the skill invocation: "
_SCHEDULED = r"\[(?:IMPORTANT|SYSTEM): You are running as a scheduled cron job\.[^\n]*\]\n"
_NOTICES = (
    "[Continuing toward ",
    "[IMPORTANT: Background process ",
    "[IMPORTANT: MCP servers have been reloaded",
    "[IMPORTANT: Watch",
    "[SYSTEM: ",
    "[Session was just handed off",
    "[Your active task list was preserved",
    "You just executed tool calls but returned an empty response",
    "You've reached the maximum number of tool-calling iterations",
)
_NOTE = (
    r"(?s)\s*\[(?:System(?: note)?: |Note: model was just switched|The user (?:attached|sent) |Replying to"
    r"|If you need a closer look|Triggering message id).*?\](?:\n|\s*\Z)"
)
_SPOKEN = r'(?s)\s*\[The user sent a voice message.{0,40}?what they said: "(.*)"\]\s*'
_APPENDED = r"\n\n(?:--- (?:Attached Context|Context Warnings) ---\n|\[Your active task list was preserved)"
_AFTER_HISTORY = "\n\n[New message]\n"
_STEER_OPENING, _STEER_END = "\n\n[OUT-OF-BAND USER MESSAGE", "\n[/OUT-OF-BAND USER MESSAGE]"
_REFUSAL = r'(?s)BLOCKED: .{0,200}? Reason given by the user: "(.*)"\.'
_NO_ANSWER = ("The user did not provide a response", "[user did not respond", "[clarify prompt", "[oneshot")


def turns_of(turn: Turn) -> Iterator[Turn]:
    """The turns of a user row's text."""
    text = turn.text.lstrip()
    if text.startswith(_REPORT):
        return
    if scheduled := re.search(_SCHEDULED, text):
        yield from parted(turn, "", [text[scheduled.end() :].strip() or text])
        return
    notes, spoken = [], []
    while note := re.match(_NOTE, text):
        if voice := re.fullmatch(_SPOKEN, note[0]):
            spoken.append(voice[1])
        else:
            notes.append(note[0])
        text = text[note.end() :].lstrip()
    if skill := re.match(_SKILL, text):
        text = f"/{skill[1]} {_request(text, is_bundle=bool(skill[2]))}"
    elif text.startswith(_NOTICES):
        notes, text = [*notes, text], ""
    if appended := re.search(_APPENDED, text):
        notes, text = [*notes, text[appended.start() :]], text[: appended.start()]
    history, _, text = text.rpartition(_AFTER_HISTORY)
    yield from parted(turn, "\n".join([*spoken, text]), [history, *notes])


def without_steering(result: str) -> tuple[str, str]:
    """A tool's result, and what the person typed while it ran, which Hermes adds to its end."""
    typed: list[str] = []
    while result.endswith(_STEER_END) and _STEER_OPENING in result:
        result, _, steer = result.removesuffix(_STEER_END).rpartition(_STEER_OPENING)
        typed.insert(0, steer.partition("\n")[2])
    return result, "\n".join(typed)


def answer_in(result: dict[str, Json]) -> str:
    answer = string(result.get("user_response")) if "question" in result else None
    return answer if answer and not answer.startswith(_NO_ANSWER) else ""


def refusal_in(result: dict[str, Json]) -> str:
    found = re.match(_REFUSAL, string(result.get("error")) or "")
    return found[1] if found else ""


def _request(expanded: str, is_bundle: bool) -> str:
    """What was typed after a skill's name. It comes before a bundle's skills, and after a single one."""
    if is_bundle:
        return expanded.partition("\n\n[Loaded as part of the ")[0].partition("\nUser instruction: ")[2]
    _, found, request = expanded.rpartition(_SKILL_REQUEST)
    return request.partition("\n\n[Runtime note:")[0] if found else ""
