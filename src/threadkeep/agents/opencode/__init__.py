"""OpenCode: one SQLite database for all projects, and before that one JSON file for each row."""

from collections.abc import Iterator

from threadkeep.agents.opencode import stores
from threadkeep.base.model import Json, Role, Session
from threadkeep.formats.scan import Scan
from threadkeep.formats.spec import Agent, Facts, Turn, UnknownRecord
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import mapping, string, timestamp

_WORDLESS_PARTS = ("step-start", "step-finish", "compaction", "snapshot", "agent", "retry", "file")
_UNTITLED = ("New session - ", "Child session - ")


class OpenCode(Agent):
    name = "opencode"
    unmarked_forks = True

    def find(self, scan: Scan) -> None:
        stores.find(scan)

    def read(self, kind: str, record: Json, facts: Facts) -> Iterator[Turn]:
        if kind == "session":
            _note_session(record, facts)
        elif "part" in record:
            yield from _read_part(record, facts)
        else:
            message = mapping(record.get("message"))
            facts.ran_in(mapping(mapping(message.get("data", message)).get("path")).get("cwd"))

    def resume(self, session: Session) -> list[str] | None:
        return ["opencode", "-s", session.id]


def _note_session(row: Json, facts: Facts) -> None:
    """The database and the older files name the same things differently, and may both have a session."""
    times = mapping(row.get("time"))
    facts.listed = True
    facts.created = timestamp(row.get("time_created") or times.get("created"))
    facts.saw(facts.created)
    updated = row.get("time_updated") or times.get("updated") or 0
    if not str(row.get("title")).startswith(_UNTITLED) and updated >= facts.state.get("named", 0):
        facts.state["named"] = updated
        facts.name(row.get("title"))
    facts.agent = string(row.get("agent")) or facts.agent
    if parent := string(row.get("parent_id") or row.get("parentID")):
        facts.relation, facts.parents = "subagent", [parent]


def _read_part(record: Json, facts: Facts) -> Iterator[Turn]:
    """Forks copy messages under new ids but with their times, so the time is the anchor."""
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
            yield from tool_call(facts, 0, time, call, part["tool"], state.get("input"))
        streamed = mapping(state.get("metadata")).get("output")
        output = record.get("spilled") or state.get("output") or state.get("error") or streamed or ""
        if "spilled" in record or call not in facts.state.get("spilled", ()):
            failed = state.get("error") or mapping(state.get("metadata")).get("exit")
            yield from (
                turn._replace(grows=True) for turn in tool_result(facts, 1, time, call, output, failed)
            )
        if "spilled" in record:
            facts.state.setdefault("spilled", []).append(call)
    elif kind == "subtask":
        yield Turn(0, "user", part["prompt"], time)
    elif kind == "patch":
        facts.touched += part.get("files") or ()
    elif kind not in _WORDLESS_PARTS:
        raise UnknownRecord(f"{kind} part")


def _unquoted(prompt: str) -> str:
    """`opencode run` stores a prompt that has spaces in quotes."""
    is_wrapped = (
        " " in prompt and prompt[0] == prompt[-1] == '"' and '"' not in prompt[1:-1].replace('\\"', "")
    )
    return prompt[1:-1].replace('\\"', '"') if is_wrapped else prompt
