"""What oh-my-pi's records mean, where that is not what pi's do."""

import re
from collections.abc import Iterator

from threadkeep.agents.pi import dialect
from threadkeep.agents.pi.prompts import read_prompt
from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Title, Touched, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import MAIL, NOTICE, tool_call, tool_result
from threadkeep.formats.values import mapping, string, text_of, timestamp

# A sub-agent's task, which `session_init` has, is its first message too.
_BOOKKEEPING = (
    "credential_pin",
    "mcp_tool_selection",
    "mode_change",
    "reset_boundary",
    "session_init",
    "ttsr_injection",
)
_TASK_OPENING = r"Complete (?:the )?assignment[^\n]*:\n\n"
_ADVISOR = "__advisor"


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    type, time = record.get("type"), timestamp(record.get("timestamp") or record.get("updatedAt"))
    if type in ("title", "title_change", "session"):
        yield Title(record.get("title"), time=time or 0)
    if type == "message":
        yield from _read_message(record, session, time or timestamp(record["message"].get("timestamp")))
    elif type == "custom_message":
        yield from _read_custom(record, session, time)
    elif type == "model_usage":
        yield from dialect.read_entry(record | {"type": "usage"}, session)
    elif type not in ("title", "title_change", *_BOOKKEEPING):
        yield from dialect.read_entry(record, session)


def _read_message(entry: Json, session: Summary, time: int | None) -> Iterator[Item]:
    from threadkeep.agents.oh_my_pi import tools

    message = entry["message"]
    role = message["role"]
    if role == "user":
        yield from dialect.read_entry(entry, session, lambda turn: _read_prompt(turn, message, session))
    elif role == "assistant":
        yield from tools.read_reply(entry, session)
    elif role == "toolResult":
        yield from tools.read_result(message, session, time)
    elif role == "developer":
        if not (text := text_of(message["content"])).startswith("<system-reminder>"):
            yield Turn(0, "tool", text, time, label=NOTICE)
    elif role == "pythonExecution":
        yield Turn(2, "user", f"${message['code']}", time)
        yield from tool_call(session, 0, time, None, "eval", {"code": message["code"]})
        output, code = message.get("output") or "", message.get("exitCode")
        yield from tool_result(session, 1, time, None, output, message.get("cancelled"), code)
    elif role == "fileMention":
        for part, file in enumerate(message["files"]):
            yield Touched(file["path"])
            yield Turn(part, "tool", file.get("content") or "", time, label=NOTICE)
    else:
        yield from dialect.read_entry(entry, session)


def _read_prompt(turn: Turn, message: Json, session: Summary) -> Iterator[Item]:
    """A sub-agent's task counts as the user's. An advisor is only shown its parent's conversation."""
    if (session.details.agent or "").startswith(_ADVISOR):
        return
    if message.get("attribution") != "user" and (opening := re.match(_TASK_OPENING, turn.text)):
        yield turn._replace(text=turn.text[opening.end() :])
    elif message.get("attribution") == "agent" or message.get("synthetic"):
        yield turn._replace(role="tool", label=NOTICE)
    else:
        yield from read_prompt(turn)


def _read_custom(entry: Json, session: Summary, time: int | None) -> Iterator[Item]:
    kind, details = str(entry.get("customType")), mapping(entry.get("details"))
    if kind == "skill-prompt":
        if entry.get("attribution") != "agent":
            typed = string(details.get("prompt")) or f"/skill:{details['name']} {details.get('args') or ''}"
            yield Turn(0, "user", typed, time)
    elif kind == "collab-prompt":  # From a guest with whom the session is shared.
        yield Turn(0, "user", text_of(entry.get("content")), time)
    elif kind.startswith("irc:"):
        yield Turn(0, "tool", text_of(entry.get("content")), time, label=MAIL)
    else:
        yield from dialect.read_entry(entry, session)
