"""Finding Hermes's databases, and taking records out of them."""

import json
import os
import zlib
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.agent_files import find_markdown
from threadkeep.formats.database import COMPARED_BYTES, AgentDatabase, checksum, open_database
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Contents, Owner, Rows
from threadkeep.formats.values import content_id, decoded, mapping, string

_USAGE_TABLE = "session_model_usage"
_USAGE_COLUMNS = (
    "model", "billing_provider", "billing_mode", "api_call_count", "input_tokens", "output_tokens",
    "cache_read_tokens", "cache_write_tokens", "reasoning_tokens", "estimated_cost_usd", "actual_cost_usd",
    "cost_status", "cost_source", "pricing_version",
)  # fmt: skip
# The rest of a session's row is counters and vendor prose.
_SESSION_COLUMNS = (
    "id", "source", "user_id", "session_key", "chat_id", "chat_type", "thread_id", "display_name",
    "model_config", "parent_session_id", "started_at", "ended_at", "end_reason", "cwd", "git_branch", "title",
    "profile_name", "archived", *_USAGE_COLUMNS,
)  # fmt: skip


def find(scan: Scan) -> None:
    for home in scan.folders(".hermes", scan.variable("HERMES_HOME")):
        for folder in (home, *(profile.path for profile in scan.subfolders(f"{home}/profiles"))):
            scan.database(f"{folder}/state.db", Collection(_extract, holds_transcripts=True))
            find_markdown(scan, f"{folder}/memories", "memory")


def _extract(path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents]:
    above, profile = os.path.split(os.path.dirname(path))
    observed = {"agent": profile} if above.endswith("/profiles") else {}
    with open_database(path, ["sessions", "messages", _USAGE_TABLE]) as db:
        db.require("sessions", "messages")
        present = db.columns("sessions")
        columns = ", ".join(column for column in _SESSION_COLUMNS if column in present)
        sessions = {
            row["id"]: row for row in db.rows(f"SELECT {columns} FROM sessions ORDER BY started_at DESC")
        }
        states = _message_states(db, compare_text=os.path.getsize(path) <= COMPARED_BYTES)
        usage = _usage_rows(db)
        for name in {**sessions, **states}:
            row = sessions.get(name, {"id": name})
            parent = sessions.get(row.get("parent_session_id"), {})
            record = row | {
                f"parent_{column}": parent[column]
                for column in ("end_reason", "ended_at")
                if column in parent
            }
            if "model_config" in record:
                record["model_config"] = _markers(record["model_config"])
            spent = usage.get(name, [])
            mark, before = (
                [checksum([record, spent]), *states.get(name, (0, 0, 0))],
                cursor.get(name, (None, 0, 0, 0)),
            )
            if mark == before:
                continue
            owner = Owner(name, _cwd(row, sessions), observed)
            if mark[0] != before[0]:
                yield Rows(owner, "session", [record])
                yield Rows(owner, "usage", spent)
            newer = "FROM messages WHERE session_id = ? AND id > ?"
            (added,) = next(db.tuples(f"SELECT count(*) {newer}", name, before[2]))
            only_grew = not mark[3] and mark[1] == before[1] + added
            yield Rows(
                owner,
                "message",
                db.rows(f"SELECT * {newer} ORDER BY id", name, before[2] if only_grew else -1),
            )
            cursor[name] = mark
        yield Contents(sessions.keys())


def _markers(config: Json) -> str:
    """The marks of lineage in a model's settings. The rest may hold a key."""
    return json.dumps({name: value for name, value in mapping(decoded(config)).items() if name[:1] == "_"})


def _usage_rows(db: AgentDatabase) -> dict[str, list[Json]]:
    """Each session's totals by model and task, or else those in its own row, from which Hermes fills them."""
    found: dict[str, list[Json]] = {}
    for table, owner in ((_USAGE_TABLE, "session_id"), ("sessions", "id")):
        wanted = (owner, *_USAGE_COLUMNS, "billing_base_url", "task", "first_seen", "last_seen")
        present = db.columns(table)
        if "input_tokens" not in present:
            continue
        for row in db.rows(f"SELECT {', '.join(name for name in wanted if name in present)} FROM {table}"):
            session = row.pop(owner)
            # An address may hold a password, and is needed only to tell rows apart.
            row["endpoint"] = content_id([row.pop("billing_base_url", "")])
            if table == _USAGE_TABLE or session not in found:
                found.setdefault(session, []).append(row)
    return found


def _message_states(db: AgentDatabase, compare_text: bool) -> dict[str, list[int]]:
    """For each session: its rows, the last id, and in a small database a checksum of their text."""
    query = "SELECT session_id, count(*), max(id) FROM messages GROUP BY session_id"
    states = {name: [count, last, 0] for name, count, last in db.tuples(query)}
    if compare_text:
        for name, text in db.tuples("SELECT session_id, CAST(content AS BLOB) FROM messages ORDER BY id"):
            states[name][2] = zlib.crc32(text or b" ", states[name][2])
    return states


def _cwd(row: Json, sessions: dict[str, Json]) -> str | None:
    """A session's folder, which only its root states."""
    seen = set()
    while row and not row.get("cwd") and row["id"] not in seen:
        seen.add(row["id"])
        row = sessions.get(row.get("parent_session_id"))
    return string(row and row.get("cwd"))
