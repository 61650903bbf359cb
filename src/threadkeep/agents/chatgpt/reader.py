"""What the messages of ChatGPT's export mean."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.copies import anchor_of
from threadkeep.formats.items import Began, Item, Title, Turn, UnknownRecord
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import decoded, leaves, mapping, string, text_of, timestamp

_STANDING_CONTEXT = (
    "user_editable_context",
    "model_editable_context",
    "reasoning_recap",
    "app_pairing_content",
)
_TEXT_FIELDS = ("text", "result", "output_str", "summary")
# A marker is its kind and its fields, between characters for private use.
_MARKER, _SEPARATOR = "\ue200([^\ue201]*)\ue201|[\ue203\ue204\ue206]", "\ue202"


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "conversation":
        yield Began(timestamp(record.get("create_time")))
        # An older export may be imported after a newer one.
        yield Title(record.get("title"), time=timestamp(record.get("update_time")) or 0)
        return
    role, content, metadata = (
        record["author"]["role"],
        mapping(record.get("content")),
        mapping(record.get("metadata")),
    )
    time, anchor = timestamp(record.get("create_time")), anchor_of(record, "id", "create_time")
    shape, is_hidden = content.get("content_type"), metadata.get("is_visually_hidden_from_conversation")
    if role == "system" or shape in _STANDING_CONTEXT or (is_hidden and role != "tool"):
        return
    text = text_of(content.get("parts")) or next(
        filter(None, (string(content.get(name)) for name in _TEXT_FIELDS)), ""
    )
    # A call has no id of its own: its result is the next message, which may name it as its parent.
    call = session.state.pop("call", None)
    if shape == "thoughts":
        thoughts = "\n".join(one.get("content") or one.get("summary") or "" for one in content["thoughts"])
        yield Turn(0, "assistant", thoughts, time, anchor, "reasoning")
    elif role == "tool":
        yield from _read_result(
            record, text, session, time, string(metadata.get("parent_id")) or call or anchor
        )
    elif role == "assistant" and (
        record.get("recipient") not in (None, "all") or (shape == "code" and not text)
    ):
        queries = "\n".join(leaves([mapping(one).get("q") for one in metadata.get("search_queries") or ()]))
        name = record["recipient"] if record.get("recipient") not in (None, "all") else queries and "web"
        if name:
            session.state["call"] = anchor
            yield from tool_call(session, 0, time, anchor, name, text or queries)
    elif role in ("user", "assistant") and (text or "parts" in content):
        yield Turn(0, role, _without_markers(text), time, anchor)
    else:
        raise UnknownRecord(f"{shape} from {role}")


def _read_result(record: Json, text: str, session: Summary, time: int | None, call: str) -> Iterator[Item]:
    content, run = (
        mapping(record.get("content")),
        mapping(mapping(record.get("metadata")).get("aggregate_result")),
    )
    printed = [mapping(one).get("text") for one in run.get("messages") or ()]
    text = text or "\n".join(leaves([printed, run.get("final_expression_output")]))
    source = leaves([content.get("title"), content.get("url")])
    failed = content.get("content_type") == "system_error" or str(run.get("status")).startswith("failed")
    yield from tool_result(session, 0, time, call, "\n".join((*source, text)), failed)


def _without_markers(text: str) -> str:
    return re.sub(_MARKER, _shown, text) if not text.isascii() else text


def _shown(marker: re.Match[str]) -> str:
    """What the page shows for a marker. For a citation, that is no words."""
    kind, _, rest = (marker[1] or "").partition(_SEPARATOR)
    fields = decoded(rest)
    if kind.endswith("entity"):
        return next(leaves(fields[1:2]), "") if isinstance(fields, list) else rest.replace(_SEPARATOR, " ")
    if kind == "products":
        return ", ".join(leaves([one[1:2] for one in mapping(fields).get("selections") or ()]))
    if kind in ("url", "link_title", "video", "navlist"):
        return " ".join(field for field in rest.split(_SEPARATOR) if not re.match(r"turn\d+[a-z]", field))
    return ""
