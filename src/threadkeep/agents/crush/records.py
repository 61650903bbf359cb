"""Taking records out of a Crush database. Its table of whole files is left alone."""

import binascii
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from threadkeep.base.model import Json
from threadkeep.formats.database import AgentDatabase, checksum, open_database
from threadkeep.formats.sources import Contents, Owner, Rows
from threadkeep.formats.values import decoded, mapping, timestamp
from threadkeep.fs.encoding import decode
from threadkeep.fs.paths import native

_DESCRIPTION = ("id", "parent_session_id", "title", "created_at")
_MESSAGE = ("id", "role", "parts", "model", "provider", "created_at", "is_summary_message")
_ABANDONED_SECONDS = 600
_FOLDER_TAG = r"\n\n<cwd>[^\n]*</cwd>\Z"


def database_records(
    path: str, projects: Sequence[str], cursor: dict[str, Json]
) -> Iterator[Rows | Contents]:
    """`projects` are the folders whose sessions it holds."""
    with open_database(path, ["sessions", "messages"]) as db:
        db.require("sessions", "messages")
        sessions = list(db.rows("SELECT * FROM sessions ORDER BY rowid DESC"))
        latest = dict(db.tuples("SELECT session_id, max(rowid) FROM messages GROUP BY session_id"))
        delegated = dict(db.tuples("SELECT parent_session_id, total(cost) FROM sessions GROUP BY 1"))
        for row in sessions:
            name, before = row["id"], cursor.get(row["id"], {})
            if name not in latest or (
                before.get("whole") == checksum(row) and before.get("rowid") == latest[name]
            ):
                continue
            parent = row.get("parent_session_id")
            observed = {"relation": "subagent", "parents": [parent]} if parent else {}
            owner = Owner(name, _project(db, path, projects, parent or name), observed)
            description = {column: row[column] for column in _DESCRIPTION if column in row}
            if checksum(description) != before.get("description"):
                yield Rows(owner, "session", [description | {"updated_at": row.get("updated_at")}])
            first = before["rowid"] if before and _id_at(db, before["rowid"]) == before["id"] else 0
            last = _last_settled(db, name, latest[name])
            yield Rows(owner, "message", _messages(db, row, first, last))
            spent = [row.get("prompt_tokens"), row.get("completion_tokens"), row.get("cost", 0)]
            if spent != before.get("spent") and any(spent):
                yield Rows(owner, "usage", [_usage(db, row, delegated.get(name, 0))])
            marks = {"whole": checksum(row), "description": checksum(description), "spent": spent}
            cursor[name] = marks | {"rowid": last, "id": _id_at(db, last)}
        yield Contents({row["id"] for row in sessions})


def _project(db: AgentDatabase, path: str, projects: Sequence[str], session: str) -> str | None:
    """A session states no folder. Where projects share a database, it is the one that its tools name."""
    above = os.path.dirname(os.path.dirname(path))
    if own := [project for project in projects if native(project) == above or len(projects) == 1]:
        return own[0]
    results = "SELECT 1 FROM messages WHERE session_id = ? AND role = 'tool'"
    query = f"{results} AND (instr(parts, ?) OR instr(parts, ?))"
    for project in sorted(projects, key=len, reverse=True):
        if any(db.tuples(query, session, f"{project}/", f'{project}\\"')):
            return project
    return None


def _id_at(db: AgentDatabase, rowid: int) -> Json:
    """SQLite gives the number of a deleted row to the next."""
    return next(db.tuples("SELECT id FROM messages WHERE rowid = ?", rowid), [None])[0]


def _last_settled(db: AgentDatabase, session: str, latest: int) -> int:
    """The row before a reply that is still streaming, which is written again with every few words."""
    query = (
        "SELECT rowid, role, finished_at, updated_at FROM messages WHERE session_id = ? ORDER BY rowid DESC"
    )
    for rowid, role, finished, updated in db.tuples(query, session):
        if role != "tool":
            is_recent = abs(time.time() - (timestamp(updated) or 0) / 1000) < _ABANDONED_SECONDS
            return int(rowid) - 1 if role == "assistant" and not finished and is_recent else latest
    return latest


def _messages(db: AgentDatabase, session: dict[str, Json], after: int, last: int) -> Iterator[Json]:
    columns = ", ".join(sorted(db.columns("messages").intersection(_MESSAGE)))
    query = f"SELECT {columns} FROM messages WHERE session_id = ? AND rowid > ? AND rowid <= ? ORDER BY rowid"
    for row in db.rows(query, session["id"], after, last):
        parts = decoded(row.get("parts"))
        row["parts"] = list(map(_legible, parts)) if isinstance(parts, list) else parts
        if row["id"] == session.get("summary_message_id"):  # Older releases mark only the latest, and there.
            row["is_summary_message"] = 1
        yield row


def _legible(part: Json) -> Json:
    """A part with its base64 and its JSON strings unpacked. Packed, a text could not be forgotten."""
    data = mapping(mapping(part).get("data"))
    data |= {name: decoded(data[name]) for name in ("input", "metadata") if name in data}
    if str(data.get("MIMEType")).startswith("text/"):
        with suppress(KeyError, TypeError, ValueError):
            data["text"] = decode(binascii.a2b_base64(data["Data"]))
            del data["Data"]
    if data.get("name") == "bash" and isinstance(data.get("content"), str):
        # The metadata has that folder too, and the whole output once more.
        data["content"] = re.sub(_FOLDER_TAG, "", data["content"])
        mapping(data.get("metadata")).pop("output", None)
    return part


def _usage(db: AgentDatabase, session: dict[str, Json], delegated: float) -> dict[str, Json]:
    """The latest request's tokens, and the cost so far without that of sub-agents, which Crush adds to it."""
    query = (
        "SELECT model FROM messages WHERE session_id = ? AND role = 'assistant' ORDER BY rowid DESC LIMIT 1"
    )
    return {
        "model": next(db.tuples(query, session["id"]), [None])[0],
        "cost": session.get("cost", 0) - delegated,
        **{name: session.get(name) for name in ("prompt_tokens", "completion_tokens", "updated_at")},
    }
