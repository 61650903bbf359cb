"""Whose words the text of a Goose message is."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.items import Turn
from threadkeep.formats.prompts import parted
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import mapping

_CONTINUATION = r"The previous message (?:contains|is) a (?:structured )?summary"
_BUILT_IN = r"/(?:compact|summarize|clear|status|skills|prompts|doctor)|/(?:goal|grind)(?: off| clear| none)?"
_GOAL = r"/(?:goal|grind) "
_SUBAGENT = r"\ASubagent ID: \S+\n\n"
_SHELL_HISTORY = r"(?s)<shell_history>(.*?)</shell_history>(.*)"
_CONTEXT = ("<turn-context>", "<info-msg>", "# Loaded Skill: ")
_HARNESS_PROMPTS = ("You MUST call the `final_output` tool NOW",)
_HARNESS_REPLIES = ("Ran into this error", "I've reached the maximum number of actions I can do without")


def is_continuation(message: dict[str, Json]) -> bool:
    """Whether a message is the one in which Goose tells the model to go on from a summary."""
    is_hidden_reply = message.get("role") == "assistant" and _is_hidden(message)
    return is_hidden_reply and bool(re.search(_CONTINUATION, str(message.get("content"))[:300]))


def spoken(turn: Turn, message: Json, session: Summary) -> Iterator[Turn]:
    """The turns for a message's text, which `turn` has under the role that Goose files it under."""
    previous = session.state.pop("previous", None)
    if message.get("is_summary") and _is_hidden(message):
        yield turn._replace(role="summary")
    elif is_continuation(message):
        session.state["previous"] = "continuation"
    elif _is_hidden(message):
        # After a compaction, the latest prompt is given to the model again.
        is_context = mapping(message.get("metadata")).get("turnContext") or turn.text.startswith(_CONTEXT)
        if not is_context and previous != "continuation":
            yield _notice(turn)
    elif turn.role == "user":
        yield from _prompt(turn, session)
    elif turn.text.startswith(_HARNESS_REPLIES):
        yield _notice(turn)
    elif previous != "command" or "inference" in mapping(message.get("metadata")):
        yield turn


def _prompt(turn: Turn, session: Summary) -> Iterator[Turn]:
    """Goose answers its own commands in the assistant's name."""
    is_built_in = re.fullmatch(_BUILT_IN, turn.text.strip())
    if is_built_in or re.match(_GOAL, turn.text):
        session.state["previous"] = "command"
    if turn.text.startswith(_HARNESS_PROMPTS):
        yield _notice(turn)
    elif typed := re.fullmatch(_SHELL_HISTORY, turn.text):
        yield from parted(turn, typed[2], [typed[1]])
    elif not is_built_in:
        yield turn._replace(text=re.sub(_SUBAGENT, "", turn.text))


def _is_hidden(message: Json) -> bool:
    return mapping(message.get("metadata")).get("userVisible") is False


def _notice(turn: Turn) -> Turn:
    return turn._replace(role="tool", label=NOTICE)
