"""Reading the records that threadkeep itself writes about a session, whichever client that session has."""

from collections.abc import Iterable, Iterator

from threadkeep.base.model import AGENT_FILE, Json
from threadkeep.formats.agent_files import read_version
from threadkeep.formats.items import (
    Began,
    Details,
    Folder,
    Item,
    Links,
    Parent,
    Recorded,
    Title,
    Turn,
    UnknownRecord,
)
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import flatten, timestamp

OBSERVED, SPAWN, CHECKPOINT = "observed", "spawn", "checkpoint"

_RECORDED_NAME = 10  # Outranks any title that the agent gave.


def read_observed(record: Json, session: Summary) -> Iterator[Item]:
    """What discovery saw. Its keys are kept data: these four, and the fields of `Details`."""
    yield Details(**{name: record.get(name) for name in Details._fields})
    yield Links(aliases=record.get("aliases", ()))
    yield Parent(None, record.get("relation"))
    yield from (Parent(name, is_surest=False) for name in record.get("parents", ()))
    yield from (Folder(path, is_visit=True) for path in record.get("visited", ()))


def read_spawn(record: Json, session: Summary) -> Iterator[Item]:
    """A line of the ledger."""
    yield Title(record.get("name"), _RECORDED_NAME)
    if record["op"] == "delete":
        yield Recorded(session.lineage.recorded_parent, is_deleted=True)
    elif record["op"] == "spawn":
        yield Began(timestamp(record["at"]))
        yield Recorded(record.get("parent"))
        yield Details(channel=record.get("channel"), peer=record.get("peer"))


def read_checkpoint(record: Json, session: Summary) -> Iterable[Item]:
    """A checkpoint's message, which may be any JSON. What is no chat message is searched as it is."""
    from threadkeep.formats.chat import read_message, stated_time

    message = record["message"]
    if isinstance(message, dict) and "role" not in message and isinstance(message.get("message"), dict):
        message = message["message"]
    try:
        return list(read_message(message, session, stated_time(message), CHECKPOINT))
    except (UnknownRecord, AttributeError, LookupError, TypeError):
        return [Turn(0, "tool", flatten(message), None, CHECKPOINT, CHECKPOINT)]


READERS = {OBSERVED: read_observed, SPAWN: read_spawn, CHECKPOINT: read_checkpoint, AGENT_FILE: read_version}
