"""What Claude Code's records mean. A field of a transcript is here only if the spec lists it."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from threadkeep.agents.claude_code.speech import PLAN, PLAN_TRAILER, reply_in, speech_of
from threadkeep.base.model import Json
from threadkeep.formats.items import (
    Branch,
    Details,
    Item,
    Links,
    Nested,
    Parent,
    Title,
    Turn,
    UnknownRecord,
    Usage,
)
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import MAIL, tool_call, tool_result
from threadkeep.formats.values import blocks, flatten, mapping, string, text_of, timestamp, without

if TYPE_CHECKING:
    from threadkeep.formats.work import FileSnapshot

_BOOKKEEPING = frozenset((
    "agent-color", "agent-name", "agent-setting", "atis-latch", "attribution-snapshot", "call-started",
    "content-replacement", "cost-state", "frame-link", "last-prompt", "mode", "permission-mode", "pr-link",
    "relocated", "speculation-accept", "tag", "task-summary", "tools-used", "worktree-state",
))  # fmt: skip
_BOOKKEEPING_FAMILIES = ("api-request", "file-history-")
_WORDLESS_BLOCKS = ("image", "document", "fallback", "redacted_thinking", "tool_reference")
_SUMMARY_OPENING = "This session is being continued from a previous conversation"
_SUMMARY_CLOSINGS = (
    "\nIf you need specific details from before compaction",
    "\nContinue the conversation from where it left off",
    "\nPlease continue the conversation from where we left",
)
_SPAWNING_TOOLS = ("Agent", "Task")
_SPAWNS_REMEMBERED = 32
_FIRST_REPLY = 1000  # The part of a person's words within a tool's result, after that result's own.
_DESCRIPTION, _GENERATED, _CHOSEN = 1, 2, 3


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "transcript":
        yield from _read_line(record, session)
    elif kind == "output":
        yield from tool_result(session, 0, None, None, record)
    elif kind == "title":
        yield Title(record.get("customTitle"), _CHOSEN)
    elif kind == "usage":
        yield _usage(record, timestamp(record.get("timestamp")))
    elif kind == "meta":
        yield Title(record.get("description"), _DESCRIPTION)
        yield Details(agent=string(record.get("agentType")))
        yield Parent(string(record.get("parentAgentId")))
        if call := string(record.get("toolUseId")):
            yield Links(spawns={session.id: call})


def _read_line(record: Json, session: Summary) -> Iterator[Item]:
    kind = record.get("type")
    if kind in ("user", "assistant"):
        yield from _fork_source(record, session)
        if (branch := record.get("gitBranch")) != session.state.get("branch") and branch != "HEAD":
            session.state["branch"] = branch
            yield Branch(branch)
        # Most of what is marked as meta is a skill's text or an expanded command.
        if ("origin" in record or not record.get("isMeta")) and not _is_warm_up(record, session):
            yield from _read_message(record, session)
    elif kind == "progress":
        if (data := mapping(record.get("data"))).get("type") == "agent_progress":
            yield from _read_progress(record, data, session)
    elif kind == "custom-title":
        yield Title(record.get("customTitle"), _CHOSEN)
    elif kind == "ai-title":
        yield Title(record.get("aiTitle"), _GENERATED)
    elif kind == "summary":
        yield Links(leaf_titles={str(record.get("leafUuid")): str(record["summary"])})
    elif kind in ("attachment", "queue-operation", "system"):
        yield from _read_interjection(record)
    elif kind not in _BOOKKEEPING and not str(kind).startswith(_BOOKKEEPING_FAMILIES):
        raise UnknownRecord(kind)


def _read_interjection(record: Json) -> Iterator[Turn]:
    """What was said while the agent worked, or while the person was away."""
    attachment, anchor = mapping(record.get("attachment")), record.get("uuid")
    if attachment.get("type") == "queued_command":
        role, text, label = speech_of(text_of(attachment.get("prompt")), attachment)
        yield Turn(0, role, text, timestamp(record.get("timestamp")), anchor, label)
    elif record.get("operation") == "enqueue":
        # The queue alone has a prompt that the agent took in mid-turn. Any other comes again as a message.
        role, text, label = speech_of(text_of(record.get("content")), record)
        yield Turn(0, role, text, timestamp(record.get("timestamp")), label=label, is_provisional=True)
    elif record.get("subtype") == "away_summary":
        text = text_of(record.get("content")).removesuffix("(disable recaps in /config)")
        yield Turn(0, "summary", text, timestamp(record.get("timestamp")), anchor, "recap")


def _read_progress(record: Json, data: Json, session: Summary) -> Iterator[Item]:
    line = mapping(data.get("message"))
    if (child := string(data.get("agentId"))) and child != session.id and "message" in line:
        yield from _spawned(child, record.get("parentToolUseID"), session)
        place = {name: record[name] for name in ("cwd", "gitBranch") if name in record}
        for one in (*_remarks_before(line, data.get("normalizedMessages")), line):
            yield Nested(child, {**one, **place, "isSidechain": True})


def _remarks_before(line: Json, history: Json) -> list[Json]:
    """What a sub-agent said just before a call. Only the history in the call's record has it."""
    remarks: list[Json] = []
    for earlier in map(mapping, reversed(history if isinstance(history, list) else ())):
        if earlier.get("uuid") == line.get("uuid") or "message" not in earlier:
            continue
        parts = blocks(mapping(earlier["message"]).get("content"))
        if earlier.get("type") != "assistant" or any(
            mapping(part).get("type") == "tool_use" for part in parts
        ):
            break
        remarks.insert(0, earlier)
    return remarks


def _spawned(child: str, call: Json, session: Summary) -> Iterator[Links]:
    if string(call) and child not in session.links.spawns:
        task = session.state.get("tasks", {}).get(call)
        yield Links(spawns={child: call}, child_names={child: task} if task else {})


def _fork_source(record: Json, session: Summary) -> Iterator[Parent]:
    """The session that a record was copied from. The last is surest: copies of copies name earlier ones."""
    if session.lineage.relation == "subagent" or record.get("isSidechain"):
        return
    origin = (
        mapping(record.get("forkedFrom")).get("sessionId")
        or record.get("requestSessionId")
        or record.get("sessionId")
    )
    if origin != session.id and string(origin) and origin not in session.lineage.parents[:1]:
        # A foreign `sessionId` alone also occurs in a file that was merely renamed.
        yield Parent(origin, "fork" if "forkedFrom" in record or "requestSessionId" in record else None)


def _is_warm_up(record: Json, session: Summary) -> bool:
    """Old releases start throwaway agents whose only prompt is "Warmup"."""
    if session.lineage.relation == "subagent" and "warm_up" not in session.state:
        session.state["warm_up"] = text_of(record["message"]["content"]) == "Warmup"
    return bool(session.state.get("warm_up"))


def _read_message(record: Json, session: Summary) -> Iterator[Item]:
    message, time, anchor = record["message"], timestamp(record.get("timestamp")), record.get("uuid")
    content = message["content"]
    if record.get("isCompactSummary"):
        yield Turn(0, "summary", _summary(text_of(content)), time, anchor)
        return
    if message.get("model") == "<synthetic>":
        return
    if "usage" in message and "id" in message:
        yield _usage(message, time)
    unknown = None
    for part, block in enumerate(blocks(content)):
        kind = block["type"]
        if kind == "text" and record["type"] == "user":
            yield from _read_prompt(record, Turn(part, "user", text_of(block), time, anchor), session)
        elif kind == "text":
            yield Turn(part, "assistant", text_of(block), time, anchor)
        elif kind == "thinking":
            yield Turn(part, "assistant", block["thinking"], time, anchor, "reasoning")
        elif kind.endswith("tool_use"):
            _note_task(block, session)
            yield from tool_call(session, part, time, block.get("id"), block["name"], block.get("input"))
        elif kind.endswith("tool_result"):
            yield from _read_result(block, record.get("toolUseResult"), part, time, session)
        elif kind not in _WORDLESS_BLOCKS:
            unknown = kind
    if unknown:
        raise UnknownRecord(f"{unknown} block")


def _read_prompt(record: Json, turn: Turn, session: Summary) -> Iterator[Item]:
    role, text, label = speech_of(turn.text, record)
    # A teammate's first mail is its task.
    is_task = label == MAIL and session.lineage.relation == "subagent" and "tasked" not in session.state
    if session.lineage.relation == "subagent":
        session.state["tasked"] = True
    yield turn._replace(role="user" if is_task else role, text=text, label=label)
    if label == PLAN and session.lineage.relation == "root":
        source = re.search(r"([\w-]+)\.jsonl", turn.text.partition(PLAN_TRAILER)[2])
        if source and source[1] != session.id:
            yield Parent(source[1], "continuation")


def _read_result(block: Json, details: Json, part: int, time: int | None, session: Summary) -> Iterator[Item]:
    call, text, failed = block.get("tool_use_id"), _result(block), block.get("is_error")
    text, speech = reply_in(text, details) or (text, None)
    code = re.match(r"(?:Error: )?Exit code (\d{1,3})\b", text) if failed else None
    yield from tool_result(session, part, time, call, text, failed, code and int(code[1]), _snapshot(details))
    if speech:
        yield Turn(_FIRST_REPLY + part, speech.role, speech.text, time, call, speech.label)
    if child := string(mapping(details).get("agentId")):
        yield from _spawned(child, call, session)


def _snapshot(details: Json) -> "FileSnapshot | None":
    if not (isinstance(details, dict) and ("file" in details or "filePath" in details)):
        return None
    from threadkeep.agents.claude_code.snapshots import snapshot_in

    return snapshot_in(details)


def _note_task(call: Json, session: Summary) -> None:
    """Remember what a sub-agent was asked to do, until a record names it."""
    if call["name"] in _SPAWNING_TOOLS and (task := string(mapping(call.get("input")).get("description"))):
        earlier = list(session.state.get("tasks", {}).items())[-_SPAWNS_REMEMBERED:]
        session.state["tasks"] = dict([*earlier, (str(call.get("id")), task)])


def _usage(message: Json, time: int | None) -> Usage:
    """A reply's lines each repeat its usage, with the output so far."""
    counts = mapping(message["usage"])
    return Usage(
        key=message["id"],
        model=message.get("model"),
        time=time,
        input=counts.get("input_tokens", 0),
        output=counts.get("output_tokens", 0),
        cache_read=counts.get("cache_read_input_tokens", 0),
        cache_write=counts.get("cache_creation_input_tokens", 0),
        cache_write_hour=mapping(counts.get("cache_creation")).get("ephemeral_1h_input_tokens", 0),
        reasoning=mapping(counts.get("output_tokens_details")).get("thinking_tokens", 0),
    )


def _summary(text: str) -> str:
    text = without(text, "<system-reminder>", "</system-reminder>")
    if text.startswith(_SUMMARY_OPENING):
        text = (text.partition("\n")[2] or text).lstrip().removeprefix("Summary:")
    for closing in _SUMMARY_CLOSINGS:
        text = text.partition(closing)[0]
    return text


def _result(block: Json) -> str:
    content = block.get("content")
    text = text_of(content) if block["type"] == "tool_result" else flatten(_without_ciphertext(content))
    if "<system-reminder>" in text:
        text = without(text, "<system-reminder>", "</system-reminder>")
    if text.startswith("<persisted-output>"):
        text = re.sub(r"</?persisted-output>", "", text)
    if "agentId: " in text[-600:]:
        for tag in ("usage", "tools-used-before-summary"):
            text = without(text, f"<{tag}>", f"</{tag}>")
        text = re.sub(r"(?m)^(?:\[Subagent hand-back\] |agentId: \w+ \().*$", "", text)
    return text


def _without_ciphertext(results: Json) -> Json:
    if not isinstance(results, list):
        return results
    return [{name: item for name, item in result.items() if "encrypted" not in name} for result in results]
