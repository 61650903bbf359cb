"""What Droid's records mean."""

from collections.abc import Iterator

from threadkeep.agents.droid.dialect import DIALECT
from threadkeep.base.model import Json
from threadkeep.formats.blocks import read_blocks
from threadkeep.formats.items import Details, Item, Links, Parent, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE, tool_call, tool_result
from threadkeep.formats.values import count, decoded, mapping, string, text_of, timestamp

_BOOKKEEPING = ("agent_turn_outcome", "session_end", "todo_state")
_PLACEHOLDER = "New Session"
_GENERATED, _CHOSEN = 1, 2


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    event, time = record.get("type"), timestamp(record.get("timestamp"))
    if kind == "usage":
        yield _usage(record, time)
    elif event == "session_start":
        yield from _read_header(record, session)
    elif event == "message":
        yield from _read_message(record["message"], time, string(record.get("id")), session)
    elif event == "compaction_state":
        # A change of provider is recorded so too, with the whole conversation as its text.
        if record.get("summaryKind") != "provider_switch_serialization":
            yield Turn(0, "summary", record["summaryText"], time, string(record.get("id")))
    elif event not in _BOOKKEEPING:
        raise UnknownRecord(event)


def _read_header(header: Json, session: Summary) -> Iterator[Item]:
    """It is written again for a new title. Until there is one, `title` is the first prompt."""
    title = header.get("sessionTitle") or header.get("title")
    if header.get("isSessionTitleManuallySet"):
        yield Title(title, _CHOSEN)
    elif title != _PLACEHOLDER and ("sessionTitle" in header or "sessionTitleAutoStage" in header):
        yield Title(title, _GENERATED)
    yield Details(cwd=string(header.get("cwd")))
    if caller := string(header.get("callingSessionId")):
        yield Parent(caller, "subagent")
        if call := string(header.get("callingToolUseId")):
            yield Links(spawns={session.id: call})
    elif source := string(header.get("parent")):
        yield Parent(source, "fork" if "forkedAtMessageId" in header else "continuation")


def _read_message(message: Json, time: int | None, anchor: str | None, session: Summary) -> Iterator[Item]:
    if "hookEventName" in message:
        return
    if message["role"] == "user" and (ran := _own_command(message)):
        yield Turn(0, "user", f"!{ran['command']}", time, anchor)
        yield from tool_call(session, 1, time, anchor, "Execute", {"command": ran["command"]})
        output = text_of([ran.get("stdout"), ran.get("stderr")])
        yield from tool_result(session, 2, time, anchor, output, exit_code=ran.get("exitCode"))
        return
    # What only the model or only the person sees is the harness's.
    is_harness = message["role"] == "system" or message.get("visibility") in ("llm_only", "user_only")
    for item in read_blocks(DIALECT, session, message, time, anchor):
        if is_harness and isinstance(item, Turn) and not item.label:
            yield item._replace(role="tool", label=NOTICE)
        else:
            yield item


def _own_command(message: Json) -> dict[str, Json] | None:
    """What the person ran in the shell mode, which is stored as JSON in the place of a prompt."""
    text = text_of(message["content"])
    ran = mapping(decoded(text)) if '"bash_result"' in text[:30] else {}
    return ran if ran.get("type") == "bash_result" else None


def _usage(record: Json, time: int | None) -> Usage:
    counts = mapping(record["tokenUsage"])
    return Usage(
        key=f"droid {record['id']}",
        model=string(record.get("model")),
        time=time,
        input=count(counts.get("inputTokens")),
        output=count(counts.get("outputTokens")),
        cache_read=count(counts.get("cacheReadTokens")),
        cache_write=count(counts.get("cacheCreationTokens")),
        reasoning=count(counts.get("thinkingTokens")),
    )
