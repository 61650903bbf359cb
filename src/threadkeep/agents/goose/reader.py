"""What Goose's records mean."""

from collections.abc import Iterator
from itertools import groupby

from threadkeep.agents.goose import speech
from threadkeep.base.model import Json
from threadkeep.formats.items import Began, Details, Item, Links, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import blocks, count, file_name, flatten, timestamp

_UNTITLED = ("CLI Session", "New Chat", "New session", "Delegated task", "Goose Term Session")
_WORDLESS = (
    "image", "document", "redactedThinking", "toolConfirmationRequest", "conversationCompacted",
    "contextLengthExceeded", "summarizationRequested",
)  # fmt: skip
_NOTICE_FIELDS = {"error": "message", "systemNotification": "msg"}


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "usage":
        return _read_usage(record, session)
    return _read_session(record, session) if kind == "session" else _read_message(record, session)


def _read_session(row: Json, session: Summary) -> Iterator[Item]:
    yield Began(timestamp(row.get("created_at")), is_creation=True)
    title = row.get("name") or row.get("description")
    if title not in _UNTITLED:
        yield Title(title, time=timestamp(row.get("updated_at")) or 0)
    if row["id"] != session.id:
        yield Details(key=row["id"])
    yield Links(aliases=[f"key:{row['id']}"])
    if row.get("session_type") == "gateway":  # Its folder is `gateway/<platform>/<user>`.
        above, _, user = str(row.get("working_dir", "")).replace("\\", "/").rpartition("/")
        yield Details(channel=file_name(above) or "gateway", peer=user or session.id)


def _read_usage(row: Json, session: Summary) -> Iterator[Usage]:
    """A call, or the total from before the ledger, which Goose enters there once the session goes on."""
    is_total = "id" not in row or row.get("cost_source") == "carried_forward"
    read, written = count(row.get("cache_read_tokens")), count(row.get("cache_write_tokens"))
    yield Usage(
        key=f"{session.id} {'total' if is_total else row['id']}",
        model=row.get("model"),
        time=timestamp(row.get("created_timestamp")),
        input=max(count(row.get("input_tokens")) - read - written, 0),
        output=row.get("output_tokens", 0),
        cache_read=read,
        cache_write=written,
        cost=row.get("cost"),
    )


def _read_message(message: Json, session: Summary) -> Iterator[Item]:
    """The time is the anchor: some releases give a copied message a new id."""
    from threadkeep.agents.goose.tools import read_request, read_response

    role, time, unknown = message["role"], timestamp(message.get("created")), None
    if role not in ("user", "assistant"):
        raise UnknownRecord(f"{role} message")
    for part, block in _joined(blocks(message["content"])):
        kind = block["type"]
        if kind == "text":
            yield from speech.spoken(Turn(part, role, block["text"], time), message, session)
        elif kind in ("thinking", "reasoning"):
            yield Turn(part, "assistant", block["text"], time, label="reasoning")
        elif kind in ("toolRequest", "frontendToolRequest"):
            yield from read_request(block, part, time, session)
        elif kind == "toolResponse":
            yield from read_response(block, part, time, session)
        elif kind == "actionRequired":
            yield from _read_question(block["data"], part, time)
        elif kind in _NOTICE_FIELDS:
            yield Turn(part, "tool", block[_NOTICE_FIELDS[kind]], time, label=NOTICE)
        elif kind not in _WORDLESS:
            unknown = kind
    if unknown:
        raise UnknownRecord(f"{unknown} block")


def _joined(content: list[Json]) -> Iterator[tuple[int, Json]]:
    """The blocks with their positions. Reasoning that was stored as it streamed is one block."""
    for kind, run in groupby(enumerate(content), key=lambda one: one[1]["type"]):
        if kind in ("thinking", "reasoning"):
            parts, pieces = zip(*run, strict=True)
            text = "".join(piece.get("thinking", piece.get("text")) for piece in pieces)
            yield parts[0], {"type": kind, "text": text}
        else:
            yield from run


def _read_question(action: Json, part: int, time: int | None) -> Iterator[Turn]:
    """An extension's question to the user, or the answer."""
    if action.get("actionType") == "elicitation":
        yield Turn(part, "tool", action["message"], time, label=NOTICE)
    elif action.get("actionType") == "elicitationResponse":
        answer = action.get("userData", action.get("user_data"))
        yield Turn(part, "user", flatten(answer), time, label="answer")
