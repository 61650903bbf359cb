"""Whose words Grok Build files as a user's, and a person's words within a tool's result."""

import re

from threadkeep.base.model import Json
from threadkeep.formats.speech import Speech
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import mapping, string

_STEERED = (
    r"(?s)The user (?:sent a message while you were working|interrupted the previous turn):\n"
    r"<user_query>\n(.*)\n</user_query>"
)
_REMINDER = r"(?s)<system-reminder>(.*)</system-reminder>\s*"
_PLAN_APPROVED = "The user approved the plan. Implement the plan in plan.md."
_PLAN_FEEDBACK = "The user wants to revise the plan. The user said:\n"
_ANSWERS = (
    r"(?s)User has answered your questions: (.*)\. You can now continue with the user's answers in mind\."
)


def speech_of(update: Json) -> Speech | None:
    """Of one block of a prompt. None for an attachment, and for a built-in command such as `/compact`."""
    content, marks = update["content"], mapping(update.get("_meta"))
    if not (text := string(content.get("text"))):
        return None
    shown = mapping(content.get("_meta"))
    if marks.get("hideFromScrollback") or shown.get("displayAsCron") or text == _PLAN_APPROVED:
        reminder = re.fullmatch(_REMINDER, text)
        return Speech("tool", reminder[1] if reminder else text, NOTICE)
    if command := string(shown.get("bash_command")):
        return Speech("user", f"!{command}")
    if typed := string(shown.get("displayText")):  # The block itself may hold a skill's whole text.
        return Speech("user", typed)
    if marks.get("hostTurn") and len(text.split()) == 1:
        return None
    if reminder := re.fullmatch(_REMINDER, text):
        return Speech("tool", reminder[1], NOTICE)
    steered = re.match(_STEERED, text)
    return Speech("user", steered[1] if steered else text.removeprefix(_PLAN_FEEDBACK))


def reply_in(result: str) -> str | None:
    """The answers to questions, or the feedback on a plan."""
    if result.startswith(_PLAN_FEEDBACK):
        return result.removeprefix(_PLAN_FEEDBACK)
    answers = re.fullmatch(_ANSWERS, result)
    return answers[1] if answers else None
