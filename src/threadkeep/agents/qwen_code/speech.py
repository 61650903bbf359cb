"""Who spoke, in all that Qwen Code files under the user's name."""

import re
from collections.abc import Iterator
from itertools import pairwise

from threadkeep.base.model import Json
from threadkeep.formats.copies import text_key
from threadkeep.formats.items import Turn
from threadkeep.formats.prompts import recurring_notice
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import MAIL, NOTICE
from threadkeep.formats.values import between, blocks, file_name, text_of, without

_CONTEXT_TAGS = ("system-reminder", "qwen:user-prompt-submit-context")
_FILE_EXPANSION = "--- Content from referenced files ---"
_STEERING = "[User message received during tool execution]:"
_SKILL = "Base directory for this skill: "
_MAIL = ("[Message from parent agent]:", "<teammate_message", "<cross_session_message")
_TYPED = (None, "mid_turn_user_message", "realtime_message")
_RECURRING = ("cron", "goal_runtime")
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_SUMMARY_CLOSING = "Resume the prior task using the summary above."
_EXPANSION_MILLISECONDS = 30_000  # A hook may refuse a command, and the next prompt is then the person's.


def read_command(payload: Json, anchor: str | None, session: Summary, time: int | None) -> Iterator[Turn]:
    """A /command. With no arguments, one that is not for the model only operates Qwen Code itself."""
    typed, is_sent = text_of(payload.get("rawCommand")).strip(), payload.get("sentToModel")
    if payload.get("phase") == "invocation" and (is_sent or " " in typed):
        session.state["expanding"] = time if is_sent else None
        yield Turn(0, "user", typed, time, anchor)


def read_prompt(record: Json, session: Summary, time: int | None) -> Iterator[Turn]:
    text, subtype = words_of(record["message"]["parts"]), record.get("subtype")
    turn, sent = Turn(0, "user", text, time, record.get("uuid")), record.get("externalInputKind")
    is_typed = subtype in _TYPED and record.get("provenance", "real_user") == "real_user" and not sent
    if subtype in _RECURRING:
        yield recurring_notice(0, text, time)
    elif sent == "message" or (not is_typed and text.startswith(_MAIL)):
        yield turn._replace(role="tool", label=MAIL)
    elif not is_typed:
        told = "\n".join(re.findall(r"(?s)<(?:summary|result)>(.*?)</(?:summary|result)>", text))
        yield turn._replace(role="tool", text=told or text, label=NOTICE)
    elif subtype:
        yield turn._replace(text=text.removeprefix(_STEERING))
    else:
        yield from _read_typed(turn, session)


def words_of(parts: Json) -> str:
    """A message's text, less what the harness attached."""
    text = text_of(blocks(parts)).partition(_FILE_EXPANSION)[0]
    for tag in _CONTEXT_TAGS:
        text = without(text, f"<{tag}>", f"</{tag}>")
    return text.strip()


def summary_in(history: list[Json]) -> str | None:
    """The summary that a compressed history opens with. The rest is in the transcript already."""
    for message, reply in pairwise(history[:4]):
        if text_of(reply.get("parts")).startswith(_ACKNOWLEDGEMENT):
            text = words_of(message.get("parts")).partition(_SUMMARY_CLOSING)[0]
            return re.sub(r"</?[a-z_]+>", "\n", text) if "<state_snapshot>" in text else text
    return None


def _read_typed(turn: Turn, session: Summary) -> Iterator[Turn]:
    """What a command expands to is filed as a prompt. Only in the terminal is the command recorded too."""
    invoked = session.state.pop("expanding", None)
    is_expansion = bool(invoked and turn.time and turn.time - invoked < _EXPANSION_MILLISECONDS)
    if session.lineage.relation == "subagent":
        session.state["task"] = text_key(turn.text)
    if not turn.text.startswith(_SKILL):
        yield turn._replace(role="tool", label=NOTICE) if is_expansion else turn
    elif not is_expansion:
        name = file_name(between(turn.text, _SKILL, "\n"))
        yield turn._replace(text=f"/{name} {between(turn.text, '<skill-args>', '</skill-args>')}")
