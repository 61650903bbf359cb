"""Taking records out of OpenClaw's transcripts, index files and databases."""

import time
from collections.abc import Iterator
from itertools import islice

import zstandard

from threadkeep.agents.pi import dialect
from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.database import AgentDatabase, checksum, open_database
from threadkeep.formats.sources import Contents, Owner, Rows
from threadkeep.formats.values import decoded, first_object, mapping, parse_document, read_bytes, string
from threadkeep.fs.private import open_regular

_INDEX_LIMIT = 256 << 20
_HEADER_LIMIT = 256 << 10
_ARCHIVES = ("session_transcript_archives", "session_transcript_cold_archives")
_TABLES = (
    "session_nodes",
    "session_windows",
    "transcript_events",
    "transcript_rewrite_watermarks",
    *_ARCHIVES,
)
_ENTRY_COLUMNS = {
    "label": "label",
    "display_name": "displayName",
    "spawned_by": "spawnedBy",
    "parent_session_key": "parentSessionKey",
    "fork_source_session_id": "forkSourceSessionId",
    "channel": "channel",
    "chat_type": "chatType",
}

Entries = dict[str, dict[str, Json]]  # Session id -> key -> entry.


def identify(agent: str, path: str, records: Iterator[Json], strict: bool = True) -> Owner | None:
    try:
        header = dialect.header(path, records)
    except Unreadable:
        if strict:
            raise
        return None
    if header is None:
        return None
    observed = {"agent": agent}
    if ".jsonl." in path and (key := _traced_key(path)):
        observed["key"] = key
    return Owner(header["id"], string(header.get("cwd")), observed)


def _traced_key(path: str) -> str | None:
    """No index lists a reset or deleted transcript, but its debug trace names its key."""
    try:
        with open_regular(path.rpartition(".jsonl.")[0] + ".trajectory.jsonl") as file:
            return string(first_object([file.readline(_HEADER_LIMIT)]).get("sessionKey"))
    except OSError:
        return None


def extract_index(agent: str, path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    data = read_bytes(path, _INDEX_LIMIT)
    index = parse_document(data) if data.strip() else {}
    if not isinstance(index, dict):
        raise Unreadable(
            "is not an object of session entries", "Upgrade threadkeep, or run `openclaw doctor`"
        )
    entries: Entries = {}
    for key, entry in index.items():
        # An ACP session that has not begun has no id yet, and goes by its key.
        if session := string(mapping(entry).get("sessionId")) or ("acp" in mapping(entry) and key):
            entries.setdefault(session, {})[key] = entry
    yield from _changed_entries(agent, path, entries, cursor, "index")


def _changed_entries(
    agent: str, path: str, entries: Entries, cursor: dict[str, Json], kind: str
) -> Iterator[Rows]:
    """One record for each session whose entries changed. An empty one says that they are gone."""
    before = mapping(cursor.get("entries"))
    now = {session: checksum(found) for session, found in entries.items()}
    for session in {**before, **now}:
        if before.get(session) != now.get(session):
            record = {"store": path, "agent": agent, "seen": time.time(), "entries": entries.get(session, {})}
            yield Rows(Owner(session), kind, [record])
    cursor["entries"] = now


def extract_database(agent: str, path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents]:
    with open_database(path, _TABLES) as db:
        db.require("session_nodes", "transcript_events")
        # Entries come first: they say whether a conversation is sealed.
        yield from _changed_entries(agent, path, entries := _database_entries(db), cursor, "node")
        yield from _new_events(agent, db, cursor.setdefault("events", {}))
        for table in _ARCHIVES:
            if table in db.tables:
                yield from _archived(agent, db, table, cursor.setdefault(table, {}))
        yield Contents(_held(db, entries))


def _held(db: AgentDatabase, entries: Entries) -> set[str]:
    """The sessions that have a transcript here, live or archived, and ACP sessions, which need none."""
    held = {session for session, keys in entries.items() if any("acp" in entry for entry in keys.values())}
    for table in db.tables.intersection(("transcript_events", *_ARCHIVES)):
        held.update(session for (session,) in db.tuples(f"SELECT DISTINCT session_id FROM {table}"))
    return held


def extract_acp(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    """The SQLite era keeps ACP metadata in the gateway's own database, beside its credentials."""
    with open_database(path, ["acp_sessions"]) as db:
        for row in db.rows("SELECT * FROM acp_sessions") if "acp_sessions" in db.tables else ():
            if (session := string(row.get("session_id"))) and cursor.get(session) != checksum(row):
                yield Rows(Owner(session), "acp", [row])
                cursor[session] = checksum(row)


def _database_entries(db: AgentDatabase) -> Entries:
    entries: Entries = {}
    if "session_windows" in db.tables:
        for window in db.rows("SELECT * FROM session_windows"):
            entry = {name: window[column] for column, name in _ENTRY_COLUMNS.items() if column in window}
            entries[window["session_id"]] = {window["session_key"]: entry | {"former": True}}
    for node in db.rows("SELECT * FROM session_nodes"):
        stored = mapping(decoded(node.get("entry_json")))
        keys = entries.setdefault(
            node.get("current_session_id") or (node["session_key"] if "acp" in stored else ""), {}
        )
        window = {name: item for name, item in keys.get(node["session_key"], {}).items() if name != "former"}
        columns = {name: node[column] for column, name in _ENTRY_COLUMNS.items() if column in node}
        keys[node["session_key"]] = window | stored | columns
    entries.pop("", None)
    return entries


def _new_events(agent: str, db: AgentDatabase, cursor: dict[str, Json]) -> Iterator[Rows]:
    generations = {}
    if "transcript_rewrite_watermarks" in db.tables:
        query = "SELECT session_id, generation FROM transcript_rewrite_watermarks"
        generations = dict(db.tuples(query))
    query = "SELECT session_id, count(*), max(seq) FROM transcript_events GROUP BY session_id"
    for session, count, last in list(db.tuples(query)):
        mark = [generations.get(session), count, last]
        generation, old_count, old_last = cursor.get(session, (None, 0, -1))
        if cursor.get(session) != mark:
            only_grew = generation == mark[0] and count - old_count == last - old_last > 0
            header = first_object(islice(_events(db, session, -1), 1))
            owner = Owner(session, string(header.get("cwd")), {"agent": agent})
            yield Rows(owner, "transcript", _events(db, session, old_last if only_grew else -1))
            cursor[session] = mark


def _events(db: AgentDatabase, session: str, after: int) -> Iterator[bytes]:
    query = "SELECT * FROM transcript_events WHERE session_id = ? AND seq > ? ORDER BY seq"
    for row in db.rows(query, session, after):
        yield row["event_json"].encode() if "event_json" in row else _unpack(row.get("event_zstd", b""))


def _archived(agent: str, db: AgentDatabase, table: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    for session, generation in list(db.tuples(f"SELECT session_id, generation FROM {table}")):
        if (name := f"{session} {generation}") in cursor:
            continue
        row = next(
            db.rows(f"SELECT * FROM {table} WHERE session_id = ? AND generation = ?", session, generation)
        )
        if blob := row.get("archive_blob"):
            lines = (blob if row.get("encoding") == "identity" else _unpack(blob)).splitlines()
            observed = {"agent": agent} | ({"key": row["session_key"]} if "session_key" in row else {})
            cwd = string(first_object(lines[:1]).get("cwd"))
            yield Rows(Owner(session, cwd, observed), "transcript", lines)
        cursor[name] = True


def _unpack(frame: bytes) -> bytes:
    """A frame that cannot be unpacked is kept as a line that reports itself as garbled."""
    try:
        return zstandard.ZstdDecompressor().decompressobj().decompress(frame)
    except zstandard.ZstdError:
        return b"zstd " + frame.hex().encode()
