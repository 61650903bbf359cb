"""Taking conversations out of the CLI's database, which also holds its sign-in and the shell's history."""

from collections.abc import Iterator

from threadkeep.base.errors import ACKNOWLEDGE, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.copies import text_key
from threadkeep.formats.database import AgentDatabase, open_database
from threadkeep.formats.items import SHAPE_ERRORS
from threadkeep.formats.sources import Contents, Owner, Rows
from threadkeep.formats.values import parse, string

# For each table, what changes with a row. The older one has a row for each folder, and no times.
_MARKS = {"conversations": "length(value)", "conversations_v2": "updated_at"}


def extract(path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents]:
    """A row is a whole conversation. Its key is the folder, and one conversation may have several rows."""
    present, damaged = {}, []
    with open_database(path, list(_MARKS)) as db:
        for table, number, folder, mark in _listed(db):
            if (name := f"{table} {number} {text_key(str(folder))} {mark}") in cursor:
                present[name] = cursor[name]
                continue
            (value,) = next(db.tuples(f"SELECT value FROM {table} WHERE rowid = ?", number))
            try:
                conversation = parse(value)
                session, records = conversation["conversation_id"], list(_records(conversation))
            except SHAPE_ERRORS:
                session = None
            if string(session):
                yield Rows(Owner(session, string(folder)), "conversation", records)
                present[name] = session
            else:
                damaged.append(f"row {number} of {table}")
    cursor.clear()
    cursor.update(present)
    if damaged:
        raise Unreadable(f"has no readable conversation in {', '.join(damaged[:3])}", ACKNOWLEDGE)
    yield Contents(set(present.values()))


def _listed(db: AgentDatabase) -> list[tuple[Json, ...]]:
    """The oldest first, so that a conversation ends up in the folder of its newest row."""
    return [
        (table, *row)
        for table, mark in _MARKS.items()
        if table in db.tables
        for row in db.tuples(f"SELECT rowid, key, {mark} FROM {table} ORDER BY 3")
    ]


def _records(conversation: Json) -> Iterator[Json]:
    """Only what was said. The rest repeats that, or is settings, among which may be a server's key."""
    if summary := conversation.get("latest_summary"):
        text, request = (summary, None) if isinstance(summary, str) else summary
        yield {"summary": text, "request_metadata": request}
    # During a tangent, the main line is set aside.
    yield from (conversation.get("tangent_state") or {}).get("main_history", ())
    yield from conversation["history"]
