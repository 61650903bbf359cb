"""What Kilo Code's records mean."""

from collections.abc import Iterator

from threadkeep.agents.cline.tasks import reader as tasks
from threadkeep.agents.cline.tasks.discovery import ITEM, PANEL, TASK
from threadkeep.agents.kilo_code.discovery import is_imported
from threadkeep.agents.opencode import reader as opencode
from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Title
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import string, timestamp

_LONGEST_TITLE = 120


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind in (TASK, PANEL, ITEM):
        yield from tasks.read(kind, record, session)
    elif kind == "session" and is_imported(record):
        # Its title is its whole first prompt, until a person renames it.
        for item in opencode.read(kind, record, session):
            if not (isinstance(item, Title) and len(str(item.text)) > _LONGEST_TITLE):
                yield item
    elif "part" in record and is_imported(record):
        yield from _read_imported(record, session)
    else:
        yield from opencode.read(kind, record, session)


def _read_imported(record: Json, session: Summary) -> Iterator[Item]:
    """A part, as the messages of a task again. A prompt has lost its tag, so plain text counts as one."""
    part, time = record["part"], timestamp(record.get("time"))
    role, content = "assistant", [part]
    if part["type"] == "tool":
        state, call = part["state"], part.get("callID")
        result = {"type": "tool_result", "tool_use_id": call, "content": state.get("output")}
        content = [
            {"type": "tool_use", "id": call, "name": part["tool"], "input": state.get("input")},
            result,
        ]
    elif record.get("role") == "user" and (text := string(part.get("text"))):
        is_plain = not text.lstrip().startswith(("[", "<", "{", "New instructions"))
        role, content = "user", [part | {"text": f"<task>\n{text}\n</task>" if is_plain else text}]
    yield from tasks.read(TASK, {"role": role, "content": content, "ts": time}, session)
