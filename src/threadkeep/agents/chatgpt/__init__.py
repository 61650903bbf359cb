"""ChatGPT's data export. Every branch is read, since an edited prompt leaves the old one behind."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.items import Began, Item, Title, Turn, UnknownRecord
from threadkeep.formats.spec import Export, Layout, Spec
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import content_id, mapping, string, text_of, timestamp

_STANDING_CONTEXT = (
    "user_editable_context",
    "model_editable_context",
    "reasoning_recap",
    "app_pairing_content",
)
_CITATION = "\ue200[^\ue201]*\ue201"


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "conversation":
        yield Began(timestamp(record.get("create_time")))
        # An older export may be imported after a newer one.
        yield Title(record.get("title"), time=timestamp(record.get("update_time")) or 0)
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
    text = text_of(content.get("parts")) or string(content.get("text")) or string(content.get("result")) or ""
    if shape == "thoughts":
        thoughts = "\n".join(thought.get("content") or "" for thought in content["thoughts"])
        yield Turn(0, "assistant", thoughts, time, anchor, "reasoning")
    elif role == "tool":
        yield from tool_result(session, 0, time, anchor, text)
    elif role == "assistant" and record.get("recipient") not in (None, "all"):
        yield from tool_call(session, 0, time, anchor, record["recipient"], text)
    elif role in ("user", "assistant") and (text or "parts" in content):
        yield Turn(0, role, _without_citations(text), time, anchor)
    else:
        raise UnknownRecord(f"{shape} from {role}")


def _without_citations(text: str) -> str:
    return re.sub(_CITATION, "", text) if "\ue200" in text else text


def _split(conversation: dict[str, Json]) -> tuple[str, list[Json]]:
    nodes = conversation["mapping"] or {}
    name = string(conversation.get("conversation_id") or conversation.get("id")) or content_id([nodes])
    return name, [node["message"] for node in _in_tree_order(nodes) if node.get("message")]


def _in_tree_order(nodes: dict[str, Json]) -> Iterator[Json]:
    left = dict(nodes)
    pending = [name for name, node in nodes.items() if node.get("parent") not in nodes][::-1]
    while pending:
        if node := left.pop(pending.pop(), None):
            pending += reversed(node.get("children") or [])
            yield node
    yield from left.values()


SPEC = Spec(
    title="ChatGPT",
    version=1,
    read=read,
    layout=Layout(said=("message",), times=("create_time",)),
    export=Export("mapping", _split),
)
