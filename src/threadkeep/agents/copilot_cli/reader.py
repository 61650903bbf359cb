"""What Copilot CLI's events mean."""

import re
from collections.abc import Iterator

from threadkeep.agents.copilot_cli.tools import read_call, read_result
from threadkeep.agents.copilot_cli.usage import read_usage
from threadkeep.agents.copilot_cli.workspace import stated
from threadkeep.base.model import Json
from threadkeep.formats.items import Began, Branch, Item, Links, Nested, Parent, Title, Turn, UnknownRecord
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import MAIL, NOTICE
from threadkeep.formats.values import mapping, objects, string, timestamp

_COMPACTED = "session.compaction_complete"
# These repeat what other events say, or say nothing. `model.` events log a compaction's whole request.
_BOOKKEEPING = (
    "abort", "assistant.fusion_", "assistant.turn_", "external_tool.", "hook.", "human_response.", "mcp.",
    "model.", "permission.", "session.", "skill.", "subagent.", "system.message", "tool_search.",
)  # fmt: skip
_FORKED_FROM = r'Forked from (?:"(?:[^"\\]|\\.)*" \()?([\w-]+)'


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "workspace":
        yield Title(stated(record, "name") or stated(record, "summary"))
        return
    name, data, time = record["type"], mapping(record.get("data")), timestamp(record.get("timestamp"))
    agent = string(record.get("agentId"))
    if name == "subagent.started" and agent:
        yield from _read_spawn(record, agent, session)
    # The totals at a session's end take in its sub-agents' calls, so those are counted here too.
    usage = list(read_usage(record, time, session))
    if agent and agent != session.id:
        yield Nested(agent, record)
        return
    yield from usage
    anchor = string(record.get("id"))
    match name:
        case "user.message":
            yield from _read_prompt(data, Turn(0, "user", data["content"], time, anchor), bool(agent))
        case "assistant.message":
            yield from _read_reply(data, time, anchor, session)
        case "assistant.reasoning":
            yield Turn(0, "assistant", data["content"], time, anchor, "reasoning")
        case "tool.execution_start" | "tool.user_requested":
            if name == "tool.user_requested" and (command := mapping(data.get("arguments")).get("command")):
                yield Turn(1, "user", f"!{command}", time, anchor)
            yield from read_call(session, 0, time, data["toolName"], data)
        case "tool.execution_complete":
            yield from read_result(session, time, data)
        case "system.notification":
            yield Turn(
                0, "tool", re.sub("</?system_notification>", "", data["content"]), time, anchor, NOTICE
            )
        case _ if name.startswith("session."):
            yield from _read_session_event(name, data, time, anchor)
        case _ if not name.startswith(_BOOKKEEPING):
            raise UnknownRecord(name)


def folder_of(record: Json) -> Json:
    return _context(mapping(record).get("type"), mapping(mapping(record).get("data"))).get("cwd")


def last_summary(lines: Iterator[bytes]) -> str | None:
    latest = None
    for record in objects(line for line in lines if _COMPACTED.encode() in line):
        is_own = record.get("type") == _COMPACTED and not record.get("agentId")
        if is_own and mapping(record.get("data")).get("success"):
            latest = str(record.get("id"))
    return latest


def _context(name: Json, data: dict[str, Json]) -> dict[str, Json]:
    if name in ("session.start", "session.resume"):
        return mapping(data.get("context"))
    return data if name == "session.context_changed" else {}


def _read_session_event(name: str, data: Json, time: int | None, anchor: str | None) -> Iterator[Item]:
    if branch := _context(name, data).get("branch"):
        yield Branch(branch)
    if name == "session.start":
        # A fork has its source's event, with a `startTime` of its own.
        yield Began(timestamp(data.get("startTime")), is_creation=True, lists=False)
    elif name == _COMPACTED and data.get("success"):
        yield Turn(1, "user", data.get("customInstructions") or "", time, anchor)
        yield Turn(0, "summary", re.sub(r"(?m)^</?\w+>$", "", data.get("summaryContent") or ""), time, anchor)
    elif name == "session.handoff":
        yield Turn(0, "summary", data.get("summary") or "", time, anchor, "recap")
    elif name == "session.error":
        yield Turn(0, "tool", data.get("message") or "", time, anchor, NOTICE)
    elif data.get("infoType") == "fork" and (source := re.match(_FORKED_FROM, data["message"])):
        yield Parent(source[1], "fork")  # A fork of a fork has its source's notice before its own.


def _read_prompt(data: Json, turn: Turn, is_delegated: bool) -> Iterator[Turn]:
    """`source` names whoever sent it in the user's place."""
    source = data.get("source") or ("autopilot" if data.get("isAutopilotContinuation") else "user")
    is_from_agent = source.startswith("agent-")
    if source.startswith("skill-") or turn.text.startswith("<skill-context"):
        return
    if source == "user" or (is_from_agent and is_delegated):
        yield turn
    else:
        yield turn._replace(role="tool", label=MAIL if is_from_agent else NOTICE)


def _read_reply(data: Json, time: int | None, anchor: str | None, session: Summary) -> Iterator[Item]:
    yield Turn(1, "assistant", data.get("reasoningText") or "", time, anchor, "reasoning")
    yield Turn(0, "assistant", data.get("content") or "", time, anchor)
    # Each comes again when it starts, unless the user interrupts first.
    for part, request in enumerate(data.get("toolRequests") or (), start=2):
        yield from read_call(session, part, time, request["name"], request)


def _read_spawn(record: Json, child: str, session: Summary) -> Iterator[Item]:
    """The event is read for the log's own session, for the child, and for a sub-agent that started it."""
    data = record["data"]
    spawner, call = string(data.get("parentId")), string(data.get("toolCallId"))
    if child == session.id:
        yield Parent(spawner, "subagent")
        yield Title(data.get("agentDisplayName"))
    elif spawner in (None, session.id):
        yield Links(children=[child], spawns={child: call} if call else {})
    elif spawner:
        yield Nested(spawner, record)
