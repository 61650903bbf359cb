"""What OpenCode's records mean."""

from collections.abc import Iterator

from threadkeep.base.model import Json, Role
from threadkeep.formats.items import (
    Began,
    Details,
    Folder,
    Item,
    Links,
    Parent,
    Title,
    Touched,
    Turn,
    UnknownRecord,
    Usage,
)
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE, tool_call, tool_result, whole_file
from threadkeep.formats.values import count, leaves, mapping, string, timestamp

_WORDLESS_PARTS = ("step-start", "step-finish", "compaction", "snapshot", "agent", "retry", "file")
_OWN_COMMAND = "The following tool was executed by the user"
_FEEDBACK = "The user rejected permission to use this specific tool call with the following feedback: "
_UNTITLED = ("New session - ", "Child session - ")


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "session":
        yield from _read_session(record)
    elif "part" in record:
        yield from _read_part(record, session)
    else:
        message = mapping(record.get("message"))
        yield from _read_message(mapping(message.get("data", message)), message.get("time_created"), session)


def _read_session(row: Json) -> Iterator[Item]:
    """From the database or the older files, which name things differently and may both have a session."""
    times = mapping(row.get("time"))
    yield Began(timestamp(row.get("time_created") or times.get("created")), is_creation=True)
    if not str(row.get("title")).startswith(_UNTITLED):
        yield Title(row.get("title"), time=timestamp(row.get("time_updated") or times.get("updated")) or 0)
    yield Details(agent=string(row.get("agent")))
    if parent := string(row.get("parent_id") or row.get("parentID")):
        yield Parent(parent, "subagent")


def _read_message(message: Json, created: Json, session: Summary) -> Iterator[Item]:
    time = timestamp(mapping(message.get("time")).get("created") or created)
    if message.get("role") == "user" or "own_command" not in session.state:
        session.state["own_command"] = False
    yield Folder(mapping(message.get("path")).get("cwd"))
    if tokens := mapping(message.get("tokens")):
        yield _usage(message, tokens, time)
    if (error := mapping(message.get("error"))) and error.get("name") != "MessageAbortedError":
        yield Turn(0, "tool", string(mapping(error.get("data")).get("message")) or "", time, label=NOTICE)


def _usage(message: Json, tokens: Json, time: int | None) -> Usage:
    """A fork's copy has another id, so a call is known by its time, model and counts."""
    cache, model = mapping(tokens.get("cache")), message.get("modelID")
    given = (tokens.get("input"), tokens.get("output"), cache.get("read"), cache.get("write"))
    fresh, output, read, written = counts = [count(number) for number in given]
    reasoning = count(tokens.get("reasoning"))
    is_apart = tokens.get("total") == sum(counts) + reasoning or reasoning > output
    return Usage(
        key=f"{time} {model} {counts}",
        model=model,
        time=time,
        input=fresh,
        output=output + reasoning if is_apart else output,
        cache_read=read,
        cache_write=written,
        reasoning=reasoning,
        cost=message.get("cost"),
    )


def _read_part(record: Json, session: Summary) -> Iterator[Item]:
    """A part's turns. Forks copy messages under new ids but with their times, so the time is the anchor."""
    part, time = record["part"], timestamp(record.get("time"))
    kind = part["type"]
    role: Role = (
        "user" if record.get("role") == "user" else "summary" if record.get("summary") else "assistant"
    )
    if kind == "text":
        if part.get("synthetic"):
            session.state["own_command"] = part.get("text") == _OWN_COMMAND
        elif part.get("ignored"):  # Shown to the person, and kept from the model.
            yield Turn(0, "tool", part["text"], time, label=NOTICE)
        else:
            text = _unquoted(part["text"]) if role == "user" else part["text"]
            yield Turn(0, role, text, time, grows=role != "user")
    elif kind == "reasoning":
        yield Turn(0, "assistant", part["text"], time, label="reasoning", grows=True)
    elif kind == "tool":
        yield from _read_tool(record, time, session)
    elif kind == "subtask":
        yield Turn(0, "user", part["prompt"], time)
    elif kind == "patch":
        yield from (Touched(path, is_changed=True) for path in part.get("files") or ())
    elif kind not in _WORDLESS_PARTS:
        raise UnknownRecord(f"{kind} part")


def _read_tool(record: Json, time: int | None, session: Summary) -> Iterator[Item]:
    """One part holds a call and its result, and is written again as they grow."""
    tool, state, call = record["part"]["tool"], record["part"]["state"], record["part"].get("callID")
    metadata, error = mapping(state.get("metadata")), string(state.get("error")) or ""
    if state.get("status") == "pending":
        return
    # When a message is shown there is no state, and its turn must be found all the same.
    if session.state.get("own_command", True) and (
        typed := string(mapping(state.get("input")).get("command"))
    ):
        session.state["own_command"] = False
        yield Turn(3, "user", f"!{typed}", time, call)
    yield from tool_call(session, 0, time, call, tool, state.get("input"))
    output = record.get("spilled") or state.get("output") or error or metadata.get("output") or ""
    is_superseded = "spilled" not in record and call in session.state.get("spilled", ())
    if (output or state.get("status") != "running") and not is_superseded:
        failed = error or state.get("status") == "error"
        snapshot = whole_file(mapping(metadata.get("filediff")).get("before"))
        for turn in tool_result(session, 1, time, call, output, failed, metadata.get("exit"), snapshot):
            yield turn._replace(grows=True)
    if "spilled" in record:
        session.state["spilled"] = [*session.state.get("spilled", ()), call]
    if _FEEDBACK in error:
        yield Turn(2, "user", error.partition(_FEEDBACK)[2], time, call, "refusal")
    elif tool == "question":
        yield Turn(2, "user", "\n".join(leaves(metadata.get("answers"))), time, call, "answer")
    # A later call may take up the same sub-agent again.
    elif tool == "task" and call and (child := string(metadata.get("sessionId"))):
        yield Links(spawns={child: session.links.spawns.get(child, call)})


def _unquoted(prompt: str) -> str:
    """`opencode run` stores a prompt that has spaces in quotes."""
    is_wrapped = (
        " " in prompt and prompt[0] == prompt[-1] == '"' and '"' not in prompt[1:-1].replace('\\"', "")
    )
    return prompt[1:-1].replace('\\"', '"') if is_wrapped else prompt
