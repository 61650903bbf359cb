"""Where a message stands in its session: after which prompt, and on which side of a compaction."""

from threadkeep.archive import catalog
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row, id_range, session_of
from threadkeep.base.model import Role

_LAST_BEFORE = """
SELECT * FROM messages WHERE id >= ? AND id < ? AND role = ? AND successor IS NULL AND NOT is_reasoning
ORDER BY id DESC LIMIT 1
"""
_WITH_COPIES = """
SELECT copy.id FROM messages AS own JOIN messages AS copy USING (fingerprint, anchor, time)
WHERE own.id BETWEEN ? AND ? AND own.time >= ?
"""


def last_before(db: Connection, message: int, role: Role) -> Row | None:
    """The last message with this role that its session got before it. Reasoning does not count."""
    found = db.execute(_LAST_BEFORE, (id_range(session_of(message))[0], message, role)).fetchone()
    return found and Row._make(found)


def since_compaction(db: Connection, session: int) -> set[int]:
    """A session's messages that its agent still sees, with their copies in its origin and its forks."""
    summary = catalog.load_summary(db, session)
    found = db.execute(_WITH_COPIES, (*id_range(session), summary.tally.compacted if summary else 0))
    return {id for (id,) in found}
