"""Conversations from the data exports of ChatGPT and of Claude on the web."""

import re
from collections.abc import Iterator

from threadkeep.agents.imports.plain import read_message
from threadkeep.base.model import Json
from threadkeep.formats.spec import Client, Facts, Turn, UnknownRecord
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import mapping, string, text_of, timestamp

_STANDING_CONTEXT = (
    "user_editable_context",
    "model_editable_context",
    "reasoning_recap",
    "app_pairing_content",
)
_CITATION = "\ue200[^\ue201]*\ue201"
_FIRST_ATTACHMENT = 2000


class ChatGpt(Client):
    """Every branch of a conversation is read, since an edited prompt leaves the old one behind."""

    name = "chatgpt"

    def read(self, kind: str, record: Json, facts: Facts) -> Iterator[Turn]:
        if kind == "conversation":
            _note_conversation(
                facts, record.get("title"), record.get("create_time"), record.get("update_time")
            )
            return
        role, content = record["author"]["role"], mapping(record.get("content"))
        time, anchor, shape = (
            timestamp(record.get("create_time")),
            record.get("id"),
            content.get("content_type"),
        )
        is_hidden = mapping(record.get("metadata")).get("is_visually_hidden_from_conversation")
        if role == "system" or shape in _STANDING_CONTEXT or (is_hidden and role != "tool"):
            return
        text = (
            text_of(content.get("parts"))
            or string(content.get("text"))
            or string(content.get("result"))
            or ""
        )
        if shape == "thoughts":
            thoughts = "\n".join(thought.get("content") or "" for thought in content["thoughts"])
            yield Turn(0, "assistant", thoughts, time, anchor, "reasoning")
        elif role == "tool":
            yield from tool_result(facts, 0, time, anchor, text)
        elif role == "assistant" and record.get("recipient") not in (None, "all"):
            yield from tool_call(facts, 0, time, anchor, record["recipient"], text)
        elif role in ("user", "assistant") and (text or "parts" in content):
            yield Turn(0, role, _without_citations(text), time, anchor)
        else:
            raise UnknownRecord(f"{shape} from {role}")


class ClaudeWeb(Client):
    name = "claude-web"

    def read(self, kind: str, record: Json, facts: Facts) -> Iterator[Turn]:
        if kind == "conversation":
            _note_conversation(facts, record.get("name"), record.get("created_at"), record.get("updated_at"))
            return
        time, anchor = timestamp(record.get("created_at")), record.get("uuid") or record.get("created_at")
        message = {"role": record["sender"], "content": record.get("content") or record.get("text")}
        yield from read_message(message, facts, time, anchor)
        for part, attachment in enumerate(record.get("attachments") or (), start=_FIRST_ATTACHMENT):
            text = f"{attachment.get('file_name') or ''}\n{attachment.get('extracted_content') or ''}"
            yield Turn(part, "tool", text, time, anchor, "attachment")


def _note_conversation(facts: Facts, title: Json, created: Json, updated: Json) -> None:
    """An older export may be imported after a newer one."""
    facts.listed = True
    facts.saw(timestamp(created))
    if (time := timestamp(updated) or 0) >= facts.state.get("named", 0):
        facts.state["named"] = time
        facts.name(title)


def _without_citations(text: str) -> str:
    return re.sub(_CITATION, "", text) if "\ue200" in text else text
