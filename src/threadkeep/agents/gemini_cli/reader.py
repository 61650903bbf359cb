"""What Gemini CLI's records mean. Removals are ignored, since compaction removes what we mean to keep."""

from collections.abc import Iterator
from contextlib import suppress

from threadkeep.agents.gemini_cli import compaction
from threadkeep.agents.gemini_cli.speech import SNAPSHOT, speeches_in, words_of
from threadkeep.agents.gemini_cli.tools import read_tools
from threadkeep.base.model import Json
from threadkeep.formats.copies import place_of
from threadkeep.formats.items import SHAPE_ERRORS, Item, Parent, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_result
from threadkeep.formats.unfolding import fields_of
from threadkeep.formats.values import blocks, count, file_name, mapping, objects, text_of, timestamp

_NOTICES = ("info", "error", "warning")
_IMPORTED = "Imported session from "
_PARTS_PER_MESSAGE = 1000
_PRINTED = _PARTS_PER_MESSAGE - 1  # The part of what a person's own command printed.


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "output":
        yield from tool_result(session, 0, None, None, record)
        return
    if (fields := fields_of(record)) is not None:
        yield from _read_header(fields, session)
        return
    if "$set" in record or "sessionId" in record:
        yield from _read_header(record.get("$set", record), session)
    elif "$patch" in record:
        compaction.end(session)
        yield from _read_messages(record["$patch"].get("updates") or (), session)
    elif "type" in record and ("id" in record or "content" in record):
        anchor = record.get("id") or place_of(session, timestamp(record.get("timestamp")))
        yield from _read_message(record, anchor, session)
        return
    elif "$rewindTo" not in record:
        raise UnknownRecord(record.get("type") or next(iter(record), "empty"))
    compaction.end(session)


def last_summary(lines: Iterator[bytes]) -> str | None:
    latest = None
    for record in objects(line for line in lines if SNAPSHOT.encode() in line):
        with suppress(*SHAPE_ERRORS):
            if record["type"] == "user" and text_of(record["content"]).lstrip().startswith(SNAPSHOT):
                latest = str(record["id"])
    return latest


def _read_header(header: Json, session: Summary) -> Iterator[Item]:
    if session.lineage.relation != "subagent":  # A sub-agent's summary is its result.
        yield Title(header.get("summary"))
    yield from _read_messages(header.get("messages") or (), session)


def _read_messages(messages: Json, session: Summary) -> Iterator[Item]:
    for number, message in enumerate(messages):
        for item in _read_message(
            message, message.get("id") or f"{message.get('timestamp')}#{number}", session
        ):
            yield (
                item._replace(part=number * _PARTS_PER_MESSAGE + item.part)
                if isinstance(item, Turn)
                else item
            )


def _read_message(message: Json, anchor: str, session: Summary) -> Iterator[Item]:
    time, content = timestamp(message.get("timestamp")), blocks(message.get("content"))
    # A patch does not say whose message it changes.
    prompts = session.state.get("prompts", [])
    kind = message.get("type") or ("user" if str(anchor)[-8:] in prompts else "gemini")
    if kind in _NOTICES:
        yield from _read_notice(text_of(content), session)
        return
    if kind not in ("user", "gemini"):
        raise UnknownRecord(kind)
    if tokens := mapping(message.get("tokens")):
        yield _usage(message.get("id") or f"{session.id} {anchor}", message.get("model"), time, tokens)
    said = [
        Turn(_PRINTED if number else 0, role, text, time, anchor, label)
        for number, (role, text, label) in enumerate(speeches_in(message, is_prompt=kind == "user"))
    ]
    if kind == "user" and said and str(anchor)[-8:] not in prompts:
        session.state["prompts"] = [*prompts, str(anchor)[-8:]]
    if said and said[0].role == "summary":
        compaction.begin(session)
    elif "type" in message and compaction.is_copy(session, message, words_of(content) if said else ""):
        return
    thoughts = [
        f"**{item.get('subject') or ''}** {item.get('description') or ''}"
        for item in message.get("thoughts") or ()
    ]
    thoughts = thoughts or [text_of(part) for part in content if part.get("thought")]
    yield Turn(1, "assistant", "\n".join(thoughts).replace("****", ""), time, anchor, "reasoning")
    yield from said
    yield from read_tools(message.get("toolCalls") or [], content, session, time)


def _read_notice(notice: str, session: Summary) -> Iterator[Parent]:
    # A copy of a copy repeats its source's notice after its own.
    if notice.startswith(_IMPORTED) and not session.state.get("imported"):
        session.state["imported"] = True
        if not session.lineage.parents:
            yield Parent(f"file:{file_name(notice.removeprefix(_IMPORTED))}", "fork")


def _usage(key: str, model: str | None, time: int | None, tokens: dict[str, Json]) -> Usage:
    """The API counts cached tokens within the input, but thoughts and tools' prompts apart."""
    whole_input, cached, tool, output, thoughts = (
        count(tokens.get(name)) for name in ("input", "cached", "tool", "output", "thoughts")
    )
    fresh = max(whole_input - cached, 0) + tool
    return Usage(
        key, model, time, input=fresh, output=output + thoughts, cache_read=cached, reasoning=thoughts
    )
