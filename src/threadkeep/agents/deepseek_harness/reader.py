"""What DeepSeek Harness's events mean, in formats 0 to 4."""

import re
from collections.abc import Iterator

from threadkeep.agents.deepseek_harness.speech import ASKING_TOOLS, reply_in, speech_of
from threadkeep.base.model import Json
from threadkeep.formats.items import (
    Began,
    Details,
    Folder,
    Item,
    Links,
    Parent,
    Title,
    Turn,
    UnknownRecord,
    Usage,
)
from threadkeep.formats.prompts import recurring_notice
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE, tool_call, tool_result
from threadkeep.formats.values import blocks, count, decoded, mapping, string, text_of, timestamp

# Settings, requests, and pieces or repeats of what a whole message has.
_BOOKKEEPING = frozenset((
    "assistant/attempt", "assistant/chunk", "command/done", "compaction/end", "compaction/prune",
    "compaction/start", "deliverables/presented", "developer/message", "feedback/message-delete",
    "feedback/message-put", "goal/change", "image/offload", "model/selection", "plan/mode",
    "reasoning-chunks", "schedule/change", "session/end-seed", "session/title-llm-request",
    "subagent/catalog", "subagent/model-selection-policy", "system/message", "text-chunks", "todo/write",
    "tool-call-chunks", "tool/call", "tool/code-dispatch-start", "tool/ptc-dispatch-start", "turn/start",
    "web/deepseek-search-llm-request", "workspace/changes",
))  # fmt: skip
_BOOKKEEPING_FAMILIES = (
    "agent-preset/", "approval/", "hook/", "job/", "llm/", "permission/", "request/", "sandbox/",
    "session-log-deepseek/", "step/", "team/", "tool-workflow/",
)  # fmt: skip
_WORDLESS_BLOCKS = ("image", "file")
_ENDING = r"(?m)^\[(?:exit code: (\d{1,10})|killed by signal: \w+|timed out after \d+ms)\]\s*\Z"
_QUESTIONS_REMEMBERED = 16
_GENERATED, _CHOSEN = 1, 2


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    event, data, time = record["type"], mapping(record.get("data")), timestamp(record.get("time"))
    if isinstance(record.get("surfaceOp"), dict):
        return  # It stands in for earlier events before the model: a wrapped summary, or a shortened result.
    if event == "session":
        yield from _read_header(record)
    elif event == "user/message":
        if speech := speech_of(data):
            yield Turn(0, speech.role, speech.text, time, string(data.get("id")), speech.label)
    elif event == "agent/inbox/spliced":
        # A prompt waits here first, and is nowhere else if the agent never took it up.
        for part, speech in enumerate(map(speech_of, data.get("inserted") or ())):
            if speech and speech.role == "user":
                yield Turn(part, "user", speech.text, time, is_provisional=True)
    elif event == "assistant/message":
        yield from _read_reply(data, time, session)
    elif event == "tool/result":
        # The result was once the event itself, then a block of its message, and is now the message.
        message = data.get("message") or {**data, "toolCallId": data["callId"]}
        result = message if "toolCallId" in message else message["content"][0]
        yield from _read_result(result, result["toolCallId"], time, session)
    elif event in ("tool/code-dispatch", "tool/ptc-dispatch"):  # A call that the model's script made.
        yield from _read_call(data, 2, data["subCallId"], time, session)
        yield from _read_result(data, data["subCallId"], time, session)
    elif event == "compaction/summary":
        yield Turn(0, "summary", text_of(data["summary"]), time, name := string(data.get("compactionId")))
        yield from _usage(data, name, data.get("model"), time)
    else:
        yield from _read_other(event, data, time)


def _read_header(header: Json) -> Iterator[Item]:
    yield Began(timestamp(header.get("createdAt")), is_creation=True, lists=False)
    yield Details(agent=string(header.get("agentPreset")))
    if parent := string(header.get("parentSession")):
        is_delegated = header.get("origin") == "subagent" or header.get("delegationDepth")
        yield Parent(parent, "subagent" if is_delegated else "fork")


def _read_other(event: str, data: Json, time: int | None) -> Iterator[Item]:
    if event == "session/title":
        if (source := mapping(data.get("source")).get("kind")) != "fallback":  # That is a prompt, cut short.
            yield Title(data.get("title"), _CHOSEN if source == "user" else _GENERATED)
    elif event == "subagent/descriptor":
        yield Title(data.get("label"), _CHOSEN)
    elif event == "working-directory/change":
        yield Folder(data.get("cwd"))
    elif event == "command/run":
        if data.get("name") == "goal" and (goal := text_of(data.get("args")).strip()):
            yield Turn(0, "user", f"/goal {goal}", time)
    elif event == "feedback/record":
        yield Turn(0, "user", text_of(data.get("text")), time)
    elif event == "turn/end":
        if error := string(mapping(mapping(data.get("reason")).get("error")).get("message")):
            yield recurring_notice(0, error, time)
    elif event not in _BOOKKEEPING and not event.startswith(_BOOKKEEPING_FAMILIES):
        raise UnknownRecord(event)


def _read_reply(data: Json, time: int | None, session: Summary) -> Iterator[Item]:
    message, unknown = data.get("message", data), None
    anchor = string(message.get("id"))
    model = mapping(message.get("source") or data.get("provenance")).get("model")
    yield from _usage(data, anchor or f"at {time}", model, time)
    for part, block in enumerate(blocks(message["content"])):
        if (kind := block["type"]) in ("text", "reasoning"):
            yield Turn(part, "assistant", text_of(block), time, anchor, "" if kind == "text" else kind)
        elif kind == "tool-call":
            yield from _read_call(block, part, block["id"], time, session)
        elif kind not in _WORDLESS_BLOCKS:
            unknown = kind
    if unknown:
        raise UnknownRecord(f"{unknown} block")


def _read_call(call: Json, part: int, call_id: str, time: int | None, session: Summary) -> Iterator[Item]:
    name = "powershell" if call["name"] == "pwsh" else call["name"]
    if name in ASKING_TOOLS:
        session.state["asked"] = [*session.state.get("asked", ()), call_id][-_QUESTIONS_REMEMBERED:]
    yield from tool_call(session, part, time, call_id, name, decoded(call.get("arguments")))


def _read_result(result: Json, call: str, time: int | None, session: Summary) -> Iterator[Item]:
    text, failed = text_of(result["content"]), result.get("isError")
    if reply := reply_in(text):
        yield from tool_result(session, 0, time, call, "", failed)
        is_asked = call in session.state.get("asked", ())
        yield Turn(1, "user" if is_asked else "tool", reply, time, call, "" if is_asked else NOTICE)
        return
    ending = re.search(_ENDING, text[-100:])
    code = int(ending[1]) if ending and ending[1] else None
    text = text.removesuffix(ending[0]) if ending and code is not None else text
    yield from tool_result(session, 0, time, call, text, failed or (ending and code is None), code)
    if child := re.fullmatch(r"started subagent (\S+)", text):
        yield Links(spawns={child[1]: call})


def _usage(data: Json, key: str | None, model: Json, time: int | None) -> Iterator[Usage]:
    if key and (counts := mapping(data.get("usage"))):
        yield Usage(
            key=key,
            model=string(model),
            time=time,
            input=count(counts.get("inputTokens")),
            output=count(counts.get("outputTokens")),
            cache_read=count(counts.get("cacheReadTokens")),
            cache_write=count(counts.get("cacheWriteTokens")),
            reasoning=count(counts.get("reasoningTokens")),
        )
