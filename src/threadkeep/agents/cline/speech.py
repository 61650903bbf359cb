"""Whose words the user messages of a session hold."""

import re

from threadkeep.agents.cline.tasks import speech as tasks
from threadkeep.formats.speech import Speech
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import without

_WRAPPED = r'(?s)<(user_input|user_command)\b(?: slash="([^"]*)")?[^>]*>(.*)</\1>'
_CONTEXT = (
    "<hook_context",
    "[TASK RESUMPTION]",
    "[SYSTEM] This run is not complete",
    "The user approved switching to act mode.",
    "Warning: this is a legacy conversation",
)
_TEAM_REQUEST = "spawn a team of agents for the following task:"


def prompt(text: str) -> list[Speech]:
    """A text block of a message that is not marked as the harness's. A sub-agent's task has no wrapper."""
    if text.lstrip().startswith(("<task>\n", "<environment_details>")):  # Copied from a task folder.
        return tasks.prompt(text)
    text, added = without(text, "<mode_notice>", "</mode_notice>").strip(), ""
    if found := re.match(_WRAPPED, text):
        text, added = found[3].strip(), text[found.end() :]
        if command := re.fullmatch(_WRAPPED, text) or (found if found[2] else None):
            words = command[3].strip().removeprefix(_TEAM_REQUEST).strip()
            text = f"/{command[2]} {words}" if command[2] else text
    return [] if text.startswith(_CONTEXT) else [Speech("user", text), Speech("tool", added, NOTICE)]


def notice(text: str) -> list[Speech]:
    """A text block of a message that is marked as the harness's."""
    return [] if text.startswith(_CONTEXT) else [Speech("tool", text, NOTICE)]
