"""What Zed's records mean. Its JSON is Rust's: each variant is an object whose one key is its name."""

from collections.abc import Iterator

from threadkeep.agents.zed import tools
from threadkeep.base.model import Json
from threadkeep.formats.items import Began, Branch, Item, Title, Touched, Turn, UnknownRecord, Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import file_name, mapping, string, timestamp

_UNTITLED = ("New Thread", "New Agent Thread")
_PARTS_PER_BLOCK = 4


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "thread":
        yield from _read_thread(record, session)
        return
    if "saved_at" in record:
        session.state["time"] = timestamp(record["saved_at"])
        return
    message, time, anchor = record["message"], session.state.get("time"), f"{session.id} {record['place']}"
    variant, fields = _upgraded(message) if "role" in message else _variant(message)
    if variant == "User":
        yield from _read_prompt(fields, time, anchor)
    elif variant == "Agent":
        yield from _read_reply(fields, record.get("roots", ()), time, anchor, session)
    elif variant == "Compaction":  # A provider's own is encrypted.
        yield Turn(0, "summary", fields.get("Summary", ""), time, anchor)
    else:
        raise UnknownRecord(f"{variant} message")


def _read_thread(thread: Json, session: Summary) -> Iterator[Item]:
    created, updated = timestamp(thread["created_at"]), timestamp(thread["updated_at"])
    yield Began(created, is_creation=True)
    if thread["title"] not in _UNTITLED:
        yield Title(thread["title"], time=updated or 0)
    if thread["branch"]:
        yield Branch(thread["branch"])
    yield Usage(session.id, thread["model"], updated, *thread["tokens"])


def _variant(value: Json) -> tuple[str, Json]:
    name: str
    name, fields = (value, {}) if isinstance(value, str) else next(iter(value.items()), ("", {}))
    return name, fields


def _upgraded(message: Json) -> tuple[str, Json]:
    """A message of a thread before version 0.3, in today's form."""
    content: list[Json] = [
        {"Thinking": segment} if segment.get("type") == "thinking" else {"Text": segment.get("text", "")}
        for segment in message.get("segments", [message])
    ]
    results = {result["tool_use_id"]: result for result in message.get("tool_results") or ()}
    if message["role"] == "user":
        prompt = {"content": content, "is_hidden": message.get("is_hidden")}
        return ("Agent", {"content": [], "tool_results": results}) if results else ("User", prompt)
    content += [{"ToolUse": call} for call in message.get("tool_uses") or ()]
    variant = "Agent" if message["role"] == "assistant" else str(message["role"])
    return variant, {"content": content, "tool_results": results}


def _read_prompt(prompt: Json, time: int | None, anchor: str) -> Iterator[Item]:
    """A mention is shown as the user saw it, without the content that comes with it."""
    words, unknown = [], None
    for variant, fields in map(_variant, prompt["content"]):
        if variant == "Text":
            words.append(fields)
        elif variant == "Mention":
            kind, named = _variant(fields["uri"])
            path = string(mapping(named).get("abs_path"))
            words.append(
                f"@{mapping(named).get('name') or mapping(named).get('url') or file_name(path or kind)}"
            )
            yield Touched(path)
        elif variant != "Image":
            unknown = variant
    turn = Turn(0, "user", "".join(words), time, anchor)
    yield turn._replace(role="tool", label=NOTICE) if prompt.get("is_hidden") else turn
    if unknown:
        raise UnknownRecord(f"{unknown} content")


def _read_reply(
    reply: Json, roots: list[str], time: int | None, anchor: str, session: Summary
) -> Iterator[Item]:
    """Some providers use a call's id again in each reply."""
    results, unknown, part = dict(mapping(reply.get("tool_results"))), None, 0
    for variant, fields in map(_variant, reply["content"]):
        if variant == "Text":
            yield Turn(part, "assistant", fields, time, anchor)
        elif variant == "Thinking":
            yield Turn(part, "assistant", fields["text"], time, anchor, "reasoning")
        elif variant == "ToolUse":
            call, result = f"{anchor} {fields['id']}", results.pop(fields["id"], None)
            yield from tools.read_call(session, part, time, call, fields, mapping(result), roots)
            if result:
                yield from tools.read_result(session, part + 1, time, call, fields["name"], result)
        elif variant != "RedactedThinking":
            unknown = variant
        part += _PARTS_PER_BLOCK
    for name, result in results.items():
        yield from tools.read_result(session, part, time, f"{anchor} {name}", result.get("tool_name"), result)
        part += _PARTS_PER_BLOCK
    if unknown:
        raise UnknownRecord(f"{unknown} content")
