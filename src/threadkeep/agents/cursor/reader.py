"""What Cursor's records mean.

A transcript repeats a database's chat with no results, ids or times, and with other names for its tools.
So an exchange is taken from a transcript only if no database has given its prompt, and then provisionally.
"""

from collections.abc import Iterator

from threadkeep.agents.cursor import speech, tools
from threadkeep.base.model import Json
from threadkeep.formats.blocks import Dialect, read_blocks, spoken
from threadkeep.formats.copies import text_key
from threadkeep.formats.items import Began, Branch, Details, Item, Links, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE, tool_call, tool_result
from threadkeep.formats.values import count, mapping, string, text_of, timestamp

_DIALECT = Dialect(speech.prompt, call=tools.call, outcome=tools.model_outcome)
_TRANSCRIPT_DIALECT = _DIALECT._replace(answer=speech.answer)
_UNTITLED = ("New Agent", "New Chat")
_SPAWNING_TOOLS = ("Task", "Subagent", "task", "task_v2")
_USER, _ASSISTANT = 1, 2
_ERROR_PART, _SUMMARY_PART = 100, 101
_PROMPTS_COMPARED = 8


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "chat":
        yield from _read_chat(record, session)
        return
    if kind == "transcript":
        yield from tools.with_deletions(_read_line(record, session))
        return
    for item in tools.with_deletions((_read_bubble if kind == "bubble" else _read_message)(record, session)):
        yield item
        if isinstance(item, Turn) and item.label in _SPAWNING_TOOLS and item.anchor:
            yield Links(spawns={f"call:{item.anchor}": item.anchor})
        elif isinstance(item, Turn) and item.text and _opens_exchange(item):
            session.state["stored"] = session.state.get("stored", 0) + 1
            session.state["prompts"] = [*session.state.get("prompts", ()), _key(item)][-_PROMPTS_COMPARED:]


def _read_chat(chat: Json, session: Summary) -> Iterator[Item]:
    updated = timestamp(chat.get("lastUpdatedAt"))
    session.state["model"] = chat.get("model")
    yield Began(timestamp(chat.get("createdAt")), is_creation=True)
    yield Began(updated)
    yield Details(agent=chat["surface"])
    if chat.get("name") not in _UNTITLED:
        yield Title(chat.get("name"), time=updated or 0)
    yield from (Branch(name) for name in chat.get("branches", ()) if string(name))
    children = (*chat.get("subagentComposerIds", ()), *chat.get("subComposerIds", ()))
    call = string(chat.get("toolCallId"))
    yield Links(aliases=[f"call:{call}"] if call else [], children=list(filter(string, children)))


def _read_bubble(bubble: Json, session: Summary) -> Iterator[Item]:
    """A copy of a chat has the same times, and may have other ids."""
    time, text, kind = timestamp(bubble.get("time")), bubble.get("text", ""), bubble.get("type")
    anchor = str(bubble.get("createdAt") or bubble.get("bubbleId"))
    session.state["model"] = bubble.get("model") or session.state.get("model")
    if "summary" in bubble:
        yield Turn(_SUMMARY_PART, "summary", speech.summary(bubble["summary"]), time, "summary")
    if kind == _USER:
        if bubble.get("isSimulatedMsg"):
            for turn in spoken(speech.prompt(text), 0, time, anchor):
                yield turn._replace(role="tool", label=NOTICE)
        else:
            yield from spoken([speech.typed(text)], 0, time, anchor)
    elif kind == _ASSISTANT:
        yield Turn(1, "assistant", bubble.get("thinking", ""), time, anchor, "reasoning", grows=True)
        yield Turn(0, "assistant", "\n\n".join((text, *bubble.get("code", ()))), time, anchor, grows=True)
        if tool := bubble.get("tool"):
            yield from _read_tool(tool, time, string(tool.get("toolCallId")) or bubble["bubbleId"], session)
        if bubble.get("error") not in (None, "Canceled"):
            yield Turn(_ERROR_PART, "tool", bubble["error"], time, anchor, NOTICE)
    elif "bubbleId" in bubble:
        raise UnknownRecord(f"{kind} bubble")
    tokens = mapping(bubble.get("tokenCount"))
    if any(counts := (count(tokens.get("inputTokens")), count(tokens.get("outputTokens")))):
        yield Usage(f"{bubble.get('usageUuid', anchor)} {counts[0]}", session.state["model"], time, *counts)


def _read_tool(tool: Json, time: int | None, call: str, session: Summary) -> Iterator[Item]:
    """One bubble holds a call and its result, and is written again as they arrive."""
    for item in tool_call(session, 2, time, call, *tools.call(tool["name"], tools.editor_arguments(tool))):
        yield item._replace(grows=True) if isinstance(item, Turn) else item
    if tool.get("status") != "loading":
        text, failed, exit_code, replies = tools.editor_outcome(tool)
        yield from tool_result(session, 3, time, call, text, failed, exit_code)
        yield from spoken(replies, 4, time, call)


def _read_message(record: Json, session: Summary) -> Iterator[Item]:
    time, anchor = speech.stated_time(record) or timestamp(record.get("time")), record.get("id")
    if "spilled" in record:
        yield from tool_result(session, 0, time, record["toolCallId"], record["spilled"])
    elif "command" in record:
        yield Turn(0, "user", f"!{record['command']}", time, anchor, "command")
        yield from tool_call(session, 1, time, anchor, "Shell", {"command": record["command"]})
        yield from tool_result(session, 2, time, anchor, record["output"], exit_code=record["exitCode"])
    elif record.get("isSummary"):
        yield Turn(0, "summary", speech.summary(text_of(record["content"])), time, "summary")
    elif record["role"] not in ("user", "assistant", "tool"):
        raise UnknownRecord(f"{record['role']} message")
    elif not record.get("loopReminder"):
        content = [_as_anthropic(block, "isError" in record) for block in record["content"]]
        yield from read_blocks(_DIALECT, session, {"role": record["role"], "content": content}, time, anchor)


def _as_anthropic(block: Json, is_error: bool) -> Json:
    """The CLI's blocks are those of Vercel's AI SDK."""
    match block["type"]:
        case "reasoning":
            return {"type": "thinking", "thinking": block.get("text")}
        case "tool-call":
            named = {"id": block.get("toolCallId"), "name": block["toolName"], "input": block.get("args")}
            return {"type": "tool_use", **named}
        case "tool-result":
            return block | {
                "type": "tool_result",
                "tool_use_id": block.get("toolCallId"),
                "is_error": is_error,
            }
    return block


def _read_line(line: Json, session: Summary) -> Iterator[Item]:
    state = session.state
    if line.get("type") == "turn_ended":
        if line.get("status") == "error" and not _is_repeat(state):
            yield Turn(0, "tool", string(line.get("error")) or "", state.get("time"), "ended", NOTICE)
        return
    if line.get("type") == "metadata":
        return  # Its overview is a model's account of the lines that follow.
    if line.get("role") not in ("user", "assistant", "tool"):
        raise UnknownRecord(str(line.get("type") or line.get("role")))
    state["line"], state["time"] = state.get("line", 0) + 1, speech.stated_time(line) or state.get("time")
    message = {"role": line["role"], "content": line["message"]["content"]}
    anchor = f"{session.id} {line.get('position', state['line'])}"
    for item in read_blocks(_TRANSCRIPT_DIALECT, session, message, state["time"], anchor):
        if isinstance(item, Turn) and item.text and _opens_exchange(item):
            _note_prompt(state, _key(item))
        if not isinstance(item, Turn):
            yield item
        elif not _is_repeat(state):
            yield item._replace(is_provisional=True, grows="position" in line and item.role == "assistant")


def _note_prompt(state: dict[str, Json], key: str) -> None:
    """Either side may word a prompt otherwise or have one more, so its number or its words may match."""
    stored, told = state.get("stored", 0), state.get("told", 0) + 1
    state["told"] = min(told, stored) if key in state.get("prompts", ()) else told


def _is_repeat(state: dict[str, Json]) -> bool:
    """Whether a database has given the exchange that the transcript has come to."""
    return "stored" in state and bool(state.get("told", 0) <= state["stored"])


def _opens_exchange(turn: Turn) -> bool:
    """Whether it is a prompt, the user's or Cursor's own. The notices that come with one have later parts."""
    return (turn.role, turn.label) == ("user", "") or (turn.label == NOTICE and turn.part < _ERROR_PART)


def _key(prompt: Turn) -> str:
    return text_key("".join(prompt.text.split()))
