"""Taking records out of Goose's database and its older files, in one shape.

A compaction deletes a session's rows and writes them again, hidden from the model. So a message's record has
neither its row's number nor that mark, and is kept once.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, pairwise

from threadkeep.agents.goose.speech import is_continuation
from threadkeep.base.errors import ACKNOWLEDGE, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.database import AgentDatabase, checksum, open_database
from threadkeep.formats.sources import Contents, Owner, Rows
from threadkeep.formats.values import decoded, file_name, mapping, parse, read_bytes, string
from threadkeep.fs.encoding import decode

_FILE_LIMIT = 256 << 20
_LEDGER = "usage_ledger"
# The other columns have the settings of extensions, recipes and models, which can hold keys.
_DESCRIPTION = ("id", "name", "description", "session_type", "working_dir", "created_at", "parent_session_id")
_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost")
_TOTALS = tuple(f"accumulated_{name}" for name in _COUNTS)
_NUMBERED = r"\d{8}_\d{1,5}"


def database_records(path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents]:
    with open_database(path, ["sessions", "messages", _LEDGER]) as db:
        db.require("sessions", "messages")
        columns = _present(db, "sessions", (*_DESCRIPTION, *_TOTALS, "updated_at", "model_config_json"))
        sessions = {row["id"]: row for row in db.rows(f"SELECT {columns} FROM sessions ORDER BY rowid DESC")}
        messages, calls = _extents(db, "messages"), _extents(db, _LEDGER)
        for key, row in sessions.items():
            if key not in messages and key not in calls:
                continue  # Goose makes a session as soon as it is opened.
            owner = Owner(_lasting_id(row), string(row.get("working_dir")), _lineage(row, sessions))
            description = _fields(row, _DESCRIPTION)
            total = {} if key in calls else _total(row)
            mark = {"row": checksum(description), "said": messages.get(key), "spent": [calls.get(key), total]}
            before = cursor.get(owner.session, {})
            if mark["row"] != before.get("row"):
                yield Rows(owner, "session", [description | _fields(row, ("updated_at",))])
            if mark["said"] != before.get("said"):
                yield Rows(owner, "message", _messages(db, key, before.get("said"), mark["said"]))
            if mark["spent"] != before.get("spent"):
                yield Rows(owner, "usage", _calls(db, key) if key in calls else [total] if total else [])
            cursor[owner.session] = mark
        yield Contents({_lasting_id(row) for row in sessions.values()})


def file_records(path: str) -> Iterator[Rows]:
    """A line about the session, and one for each message. The first can hold keys, as the database can."""
    header: dict[str, Json] = {}
    messages, garbled = [], []
    for number, line in enumerate(decode(read_bytes(path, _FILE_LIMIT)).split("\n"), start=1):
        try:
            record = mapping(parse(line)) if line.strip() else {}
        except ValueError:
            garbled.append(number)
            continue
        if "role" in record:
            messages.append(_message(record, record.get("content"), record.get("metadata")))
        elif not messages:
            header |= record
    if messages:
        name = file_name(path).removesuffix(".jsonl")
        # Goose no longer opens the file of a session that is in its database.
        observed = {"path": None} if _is_imported(name, os.path.dirname(path)) else {}
        owner = Owner(name, string(header.get("working_dir")), observed)
        yield Rows(owner, "session", [_fields(header, _DESCRIPTION) | {"id": name}])
        yield Rows(owner, "message", _with_summaries_marked(messages))
        yield Rows(owner, "usage", [total] if (total := _total(header)) else [])
    if garbled:
        raise Unreadable(f"line {garbled[0]} is not valid JSON", f"The other lines are kept. {ACKNOWLEDGE}")


def _lasting_id(row: dict[str, Json]) -> str:
    """Goose's id, and the time of day. Every machine counts from 1 each day, and reuses a deleted number."""
    name, clock = str(row["id"]), re.search(r"(\d\d):(\d\d):(\d\d)", str(row.get("created_at")))
    return f"{name}-{''.join(clock.groups())}" if clock and re.fullmatch(_NUMBERED, name) else name


def _lineage(row: dict[str, Json], sessions: dict[str, dict[str, Json]]) -> dict[str, Json]:
    parent = sessions.get(row.get("parent_session_id", ""))
    is_subagent = row.get("session_type") == "sub_agent"
    # One that is younger than its child has only the number of the parent, which was deleted.
    if parent and str(parent.get("created_at")) <= str(row.get("created_at")):
        return {"relation": "subagent" if is_subagent else "fork", "parents": [_lasting_id(parent)]}
    return {"relation": "subagent"} if is_subagent else {}


def _is_imported(name: str, folder: str) -> bool:
    with suppress(Unreadable), open_database(f"{folder}/sessions.db", ["sessions"]) as db:
        return any(db.tuples("SELECT 1 FROM sessions WHERE id = ?", name))
    return False


def _present(db: AgentDatabase, table: str, wanted: Iterable[str]) -> str:
    """Those of these columns that this release has, for a query."""
    columns = db.columns(table)
    return ", ".join(name for name in wanted if name in columns)


def _fields(row: dict[str, Json], names: Iterable[str]) -> dict[str, Json]:
    return {name: row[name] for name in names if row.get(name)}


def _extents(db: AgentDatabase, table: str) -> dict[str, list[int]]:
    """For each session, how many rows it has and the last one's number. An index answers this."""
    query = f"SELECT session_id, count(*), max(id) FROM {table} GROUP BY session_id"
    return {key: extent for key, *extent in db.tuples(query)} if table in db.tables else {}


def _messages(db: AgentDatabase, key: str, before: Json, now: Json) -> Iterator[Json]:
    """Only the new ones, if the session has only grown."""
    had, last = before or (0, -1)
    newer = "FROM messages WHERE session_id = ? AND id > ?"
    (added,) = next(db.tuples(f"SELECT count(*) {newer}", key, last))
    wanted = ("message_id", "role", "content_json", "created_timestamp", "metadata_json")
    query = f"SELECT {_present(db, 'messages', wanted)} {newer} ORDER BY id"
    return _with_summaries_marked(
        _message(
            {"id": row.get("message_id"), "role": row.get("role"), "created": row.get("created_timestamp")},
            decoded(row.get("content_json")),
            decoded(row.get("metadata_json")),
        )
        for row in db.rows(query, key, last if now and now[0] == had + added else -1)
    )


def _message(fields: dict[str, Json], content: Json, metadata: Json) -> dict[str, Json]:
    lasting = {name: value for name, value in mapping(metadata).items() if name != "agentVisible"}
    return _fields(fields, ("id", "role", "created")) | {"content": content, "metadata": lasting}


def _with_summaries_marked(messages: Iterable[dict[str, Json]]) -> Iterator[Json]:
    """Only the message after a summary shows it to be one. Goose writes the two together."""
    for message, following in pairwise(chain(messages, [{}])):
        yield message | {"is_summary": True} if is_continuation(following) else message


def _calls(db: AgentDatabase, key: str) -> Iterator[Json]:
    columns = _present(db, _LEDGER, ("id", "created_timestamp", "model", "cost_source", *_COUNTS))
    return db.rows(f"SELECT {columns} FROM {_LEDGER} WHERE session_id = ? ORDER BY id", key)


def _total(row: dict[str, Json]) -> dict[str, Json]:
    """What a session has used in all, in the shape of a ledger's row. Empty if that is nothing."""
    counts = {name.removeprefix("accumulated_"): value for name, value in _fields(row, _TOTALS).items()}
    return counts and counts | {"model": mapping(decoded(row.get("model_config_json"))).get("model_name")}
