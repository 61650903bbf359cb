"""Hermes Agent: one SQLite database for each profile. It may be a gateway that talks to many people."""

import os
import zlib
from collections.abc import Iterator

from threadkeep.base.model import Json, Relation, Session
from threadkeep.formats.database import COMPARED_BYTES, AgentDatabase, checksum, open_database
from threadkeep.formats.scan import Scan
from threadkeep.formats.spec import Agent, Collection, Facts, Owner, Rows, Turn, UnknownRecord
from threadkeep.formats.tools import chat_tool_calls, tool_result
from threadkeep.formats.values import decoded, flatten, mapping, string, text_of, timestamp

# The rest of a session's row is counters and vendor prose.
_SESSION_COLUMNS = (
    "id", "source", "user_id", "session_key", "chat_id", "chat_type", "thread_id", "display_name", "model",
    "model_config", "parent_session_id", "started_at", "ended_at", "end_reason", "cwd", "git_branch", "title",
    "profile_name", "archived",
)  # fmt: skip
_LOCAL_SOURCES = ("cli", "tui", "desktop", "acp", "local", "subagent", "cron", "tool", "batch")
_SUMMARY_OPENINGS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
_SUMMARY_END = "--- END OF CONTEXT SUMMARY"
_PRIOR, _PRIOR_END = "[PRIOR CONTEXT", "[END OF PRIOR CONTEXT"
_STRUCTURED = "\0json:"


class Hermes(Agent):
    name = "hermes"

    def find(self, scan: Scan) -> None:
        for home in scan.folders(".hermes", scan.variable("HERMES_HOME")):
            for folder in (home, *(profile.path for profile in scan.subfolders(f"{home}/profiles"))):
                scan.database(f"{folder}/state.db", Collection(_extract, holds_transcripts=True))

    def read(self, kind: str, record: Json, facts: Facts) -> Iterator[Turn]:
        if kind == "session":
            _note_session(record, facts)
        else:
            yield from _read_message(record, facts)

    def resume(self, session: Session) -> list[str] | None:
        profile = ["--profile", session.agent] if session.agent else []
        return ["hermes", *profile, "--resume", session.id]


def _extract(path: str, marks: dict[str, Json]) -> Iterator[Rows]:
    above, profile = os.path.split(os.path.dirname(path))
    observed = {"agent": profile} if above.endswith("/profiles") else {}
    with open_database(path, ["sessions", "messages"]) as db:
        db.require("sessions", "messages")
        present = db.columns("sessions")
        columns = ", ".join(column for column in _SESSION_COLUMNS if column in present)
        sessions = {
            row["id"]: row for row in db.rows(f"SELECT {columns} FROM sessions ORDER BY started_at DESC")
        }
        states = _message_states(db, compare_text=os.path.getsize(path) <= COMPARED_BYTES)
        for name in {**sessions, **states}:
            row = sessions.get(name, {"id": name})
            parent = sessions.get(row.get("parent_session_id"), {})
            record = row | {
                f"parent_{column}": parent[column]
                for column in ("end_reason", "ended_at")
                if column in parent
            }
            mark, before = [checksum(record), *states.get(name, (0, 0, 0))], marks.get(name, (None, 0, 0, 0))
            if mark == before:
                continue
            owner = Owner(name, _cwd(row, sessions), observed)
            if mark[0] != before[0]:
                yield Rows(owner, "session", [record])
            newer = "FROM messages WHERE session_id = ? AND id > ?"
            (added,) = next(db.tuples(f"SELECT count(*) {newer}", name, before[2]))
            only_grew = not mark[3] and mark[1] == before[1] + added
            yield Rows(
                owner,
                "message",
                db.rows(f"SELECT * {newer} ORDER BY id", name, before[2] if only_grew else -1),
            )
            marks[name] = mark


def _message_states(db: AgentDatabase, compare_text: bool) -> dict[str, list[int]]:
    """For each session: its rows, the last id, and in a small database a checksum of their text."""
    query = "SELECT session_id, count(*), max(id) FROM messages GROUP BY session_id"
    states = {name: [count, last, 0] for name, count, last in db.tuples(query)}
    if compare_text:
        for name, text in db.tuples("SELECT session_id, CAST(content AS BLOB) FROM messages ORDER BY id"):
            states[name][2] = zlib.crc32(text or b" ", states[name][2])
    return states


def _cwd(row: Json, sessions: dict[str, Json]) -> str | None:
    """Only roots have one."""
    seen = set()
    while row and not row.get("cwd") and row["id"] not in seen:
        seen.add(row["id"])
        row = sessions.get(row.get("parent_session_id"))
    return string(row and row.get("cwd"))


def _note_session(row: Json, facts: Facts) -> None:
    facts.listed = True
    facts.name(row.get("title"))
    facts.saw(timestamp(row.get("started_at")))
    if key := string(row.get("session_key")):
        facts.key = key
        facts.alias(f"key:{key}")
    source = row.get("source") or "cli"
    if source not in _LOCAL_SOURCES or row.get("chat_id"):
        peer = row.get("chat_id") or row.get("user_id") or key or facts.session
        facts.channel, facts.peer = (
            source,
            f"{peer}:{row['thread_id']}" if row.get("thread_id") else str(peer),
        )
    if parent := string(row.get("parent_session_id")):
        facts.parents = [parent]
        # A parent that is resumed loses its end reason, which must not undo what it once showed.
        facts.relation = _relation(row) or ("subagent" if facts.relation == "root" else facts.relation)


def _relation(row: Json) -> Relation | None:
    config = mapping(decoded(row.get("model_config")))
    if config.get("_delegate_from") or row.get("source") == "subagent":
        return "subagent"
    ended_first = row.get("parent_ended_at", 0) <= row.get("started_at", 0)
    if config.get("_branched_from") or (row.get("parent_end_reason") == "branched" and ended_first):
        return "fork"
    return "continuation" if row.get("parent_end_reason") == "compression" else None


def _read_message(row: Json, facts: Facts) -> Iterator[Turn]:
    role, time, content = row["role"], timestamp(row.get("timestamp")), row.get("content", "")
    text = text_of(decoded(content.removeprefix(_STRUCTURED))) if content.startswith(_STRUCTURED) else content
    if role == "tool":
        yield from tool_result(facts, 0, time, row.get("tool_call_id"), flatten(decoded(text)))
    elif role in ("user", "assistant"):
        before, summary, after = _split_summary(text)
        yield Turn(
            1,
            "assistant",
            row.get("reasoning") or row.get("reasoning_content") or "",
            time,
            label="reasoning",
        )
        if not before.startswith("[ASYNC DELEGATION"):
            yield Turn(0, role, before, time)
        yield Turn(2, "summary", summary, time)
        yield Turn(3, role, after, time)
        yield from chat_tool_calls(facts, 4, time, decoded(row.get("tool_calls")))
    elif role not in ("system", "session_meta"):
        raise UnknownRecord(f"{role} message")


def _split_summary(text: str) -> tuple[str, str, str]:
    """A summary may be merged into a kept row, before or after that row's own words."""
    before = ""
    if text.startswith(_PRIOR) and _PRIOR_END in text:
        before, _, rest = text.partition("\n")[2].partition(_PRIOR_END)
        text = rest.partition("\n")[2].lstrip()
    if not text.startswith(_SUMMARY_OPENINGS):
        return (before, text, "") if before else (text, "", "")
    older = text.removeprefix(_SUMMARY_OPENINGS[1])
    summary, _, rest = (older if older != text else text.partition("\n")[2]).partition(_SUMMARY_END)
    return before, summary, rest.partition("\n")[2]
