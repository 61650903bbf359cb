"""What OpenCode's records mean."""

from collections.abc import Iterator

from threadkeep.base.model import Json, Role
from threadkeep.formats.items import Began, Details, Folder, Item, Parent, Title, Touched, Turn, UnknownRecord
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import mapping, string, timestamp

_WORDLESS_PARTS = ("step-start", "step-finish", "compaction", "snapshot", "agent", "retry", "file")
_UNTITLED = ("New session - ", "Child session - ")


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "session":
        yield from _read_session(record)
    elif "part" in record:
        yield from _read_part(record, session)
    else:
        message = mapping(record.get("message"))
        yield Folder(mapping(mapping(message.get("data", message)).get("path")).get("cwd"))


def _read_session(row: Json) -> Iterator[Item]:
    """From the database or the older files, which name things differently and may both have a session."""
    times = mapping(row.get("time"))
    yield Began(timestamp(row.get("time_created") or times.get("created")), is_creation=True)
    if not str(row.get("title")).startswith(_UNTITLED):
        yield Title(row.get("title"), time=timestamp(row.get("time_updated") or times.get("updated")) or 0)
    yield Details(agent=string(row.get("agent")))
    if parent := string(row.get("parent_id") or row.get("parentID")):
        yield Parent(parent, "subagent")


def _read_part(record: Json, session: Summary) -> Iterator[Item]:
    """A part's turns. Forks copy messages under new ids but with their times, so the time is the anchor."""
    part, time = record["part"], timestamp(record.get("time"))
    kind = part["type"]
    role: Role = (
        "user" if record.get("role") == "user" else "summary" if record.get("summary") else "assistant"
    )
    if kind == "text":
        if not part.get("synthetic") and not part.get("ignored"):
            text = _unquoted(part["text"]) if role == "user" else part["text"]
            yield Turn(0, role, text, time, grows=role != "user")
    elif kind == "reasoning":
        yield Turn(0, "assistant", part["text"], time, label="reasoning", grows=True)
    elif kind == "tool":
        state, call = part["state"], part.get("callID")
        if state.get("status") != "pending":
            yield from tool_call(session, 0, time, call, part["tool"], state.get("input"))
        streamed = mapping(state.get("metadata")).get("output")
        output = record.get("spilled") or state.get("output") or state.get("error") or streamed or ""
        if "spilled" in record or call not in session.state.get("spilled", ()):
            failed = state.get("error") or mapping(state.get("metadata")).get("exit")
            yield from (
                turn._replace(grows=True) for turn in tool_result(session, 1, time, call, output, failed)
            )
        if "spilled" in record:
            session.state["spilled"] = [*session.state.get("spilled", ()), call]
    elif kind == "subtask":
        yield Turn(0, "user", part["prompt"], time)
    elif kind == "patch":
        yield from map(Touched, part.get("files") or ())
    elif kind not in _WORDLESS_PARTS:
        raise UnknownRecord(f"{kind} part")


def _unquoted(prompt: str) -> str:
    """`opencode run` stores a prompt that has spaces in quotes."""
    is_wrapped = (
        " " in prompt and prompt[0] == prompt[-1] == '"' and '"' not in prompt[1:-1].replace('\\"', "")
    )
    return prompt[1:-1].replace('\\"', '"') if is_wrapped else prompt
