"""The earlier work that a member's prompt takes up, judged as a machine judges its own history."""

from functools import partial

from threadkeep.archive.messages import number_of, ref_text, session_of
from threadkeep.base.model import Message, to_datetime, to_json, to_milliseconds
from threadkeep.continuity.earlier_work import FEWEST_MESSAGES, earlier_among, quotes_of
from threadkeep.hub.index.engine import Engine
from threadkeep.hub.store import sessions
from threadkeep.hub.store.database import Connection, column, one
from threadkeep.hub.store.spaces import READABLE
from threadkeep.remote import wire
from threadkeep.remote.work_wire import Prompt, Recollection
from threadkeep.search.query import fitted, parse_query
from threadkeep.search.retrieval import Candidate
from threadkeep.search.selection import Selection

_NO_SPACE = 0
_MESSAGE = "SELECT ref, role, label, time, text FROM messages WHERE session = %s AND {} LIMIT 1"


def recollect(db: Connection, engine: Engine, prompt: Prompt) -> Recollection:
    query = f"SELECT id, documents FROM spaces WHERE id = {READABLE} AND digest = %s AND NOT is_sealed"
    groups: dict[int, int] = dict(db.execute(query, (wire.digest(prompt.project),)).fetchall())
    rows = set(column(db, "SELECT id FROM sessions WHERE space = ANY (%s)", list(groups)))
    askers = [wire.session_digest(key) for key in prompt.askers]
    for asker in sessions.select(db, "owner = me() AND digest = ANY (%s)", askers):
        rows -= set(sessions.family(db, asker))
    if not (rows and (generation := one(db, "SELECT generation FROM search_index"))):
        return Recollection()
    # A small history is taken for a larger one, as on a machine.
    groups[_NO_SPACE] = max(FEWEST_MESSAGES - sum(groups.values()), 0)
    selection = Selection(rows, groups=groups)
    found = earlier_among(
        lambda terms: engine.retriever(generation, terms, selection),
        sum(groups.values()),
        partial(_family, db),
        parse_query(fitted(prompt.subject.replace('"', " "))),
        prompt.is_english,
    )
    if not (found and (said := _message(db, found.conclusion.id, "serial = %s"))):
        return Recollection()
    asked = _message(db, found.conclusion.id, "serial < %s AND role = 'user' ORDER BY serial DESC")
    sources = {said.ref: found.conclusion.session}

    def read(later: Candidate) -> Message | None:
        other = _message(db, later.id, "serial = %s") if later.session in rows else None
        if not other or other.time <= said.time:
            return None
        sources[other.ref] = later.session
        return other

    quotes = quotes_of(found, asked, said, read)
    quoted = (row for ref, row in sources.items() if ref == said.ref or any(ref in text for text in quotes))
    held = [to_json(each.session) for row in quoted for each in sessions.select(db, "sessions.id = %s", row)]
    return Recollection(held, said.ref, to_milliseconds(said.time), quotes)


def _family(db: Connection, session: int) -> set[int]:
    found = sessions.select(db, "sessions.id = %s", session)
    return {row for held in found for row in sessions.family(db, held)}


def _message(db: Connection, id: int, condition: str) -> Message | None:
    """The first that meets a condition on the serial of the message `id`, in its session."""
    rows = db.execute(_MESSAGE.format(condition), (session_of(id), number_of(id)), binary=True)
    for ref, role, label, time, text in rows:
        return Message(ref_text(ref), role, label, to_datetime(time), text.decode())
    return None
