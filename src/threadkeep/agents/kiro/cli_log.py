"""What the lines of the CLI's logs mean. Only prompts have a time."""

from collections.abc import Iterator

from threadkeep.agents.kiro import speech, tools
from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Turn, UnknownRecord
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import mapping, string, timestamp

_MESSAGES = ("Prompt", "AssistantMessage", "ToolResults")
_TAKEN_BACK = ("Clear", "ResetTo", "CancelledPrompt")  # What the agent lets go of stays searchable.


def read(record: Json, session: Summary) -> Iterator[Item]:
    kind, data = record["kind"], record.get("data")
    if kind == "Compaction":  # Its snapshot repeats earlier messages.
        yield Turn(0, "summary", data["summary"], None, "compaction")
    elif kind in _MESSAGES:
        yield from _read_message(data, kind == "Prompt", session)
    elif kind not in _TAKEN_BACK:
        raise UnknownRecord(kind)


def _read_message(message: Json, is_prompt: bool, session: Summary) -> Iterator[Item]:
    time, anchor = timestamp(mapping(message.get("meta")).get("timestamp")), string(message.get("message_id"))
    unknown = None
    for part, block in enumerate(message["content"]):
        kind, data = block["kind"], block.get("data")
        if kind == "text" and is_prompt:
            yield speech.prompt(part, data, time, speech.prompt_anchor(time, anchor))
        elif kind == "text":
            yield speech.reply(part, data, time, anchor)
        elif kind == "thinking":
            yield Turn(part, "assistant", data.get("text") or "", time, anchor, "reasoning")
        elif kind == "toolUse":
            yield from tools.call(session, part, time, data["toolUseId"], data["name"], data.get("input"))
        elif kind == "toolResult":
            outputs = [one["data"] for one in data["content"] if one["kind"] != "image"]
            yield from tools.result(
                session, part, time, data["toolUseId"], outputs, data.get("status") == "error"
            )
        elif kind != "image":
            unknown = kind
    if unknown:
        raise UnknownRecord(f"{unknown} block")
