"""Records that threadkeep itself writes about a session, whichever client that session has."""

from collections.abc import Iterable, Iterator

from threadkeep.agents import CLIENTS
from threadkeep.base.model import Json
from threadkeep.formats.spec import Facts, Turn, UnknownRecord
from threadkeep.formats.values import flatten, timestamp

OWN_CLIENT = "custom"
OBSERVED, SPAWN, CHECKPOINT = "observed", "spawn", "checkpoint"

_RECORDED_NAME = 10  # Outranks any title that the agent gave.


def read_record(client: str, kind: str, record: Json, facts: Facts) -> Iterable[Turn]:
    """Read any kept record."""
    if kind == OBSERVED:
        facts.observe(record)
        facts.machine = None if facts.path else facts.machine
    elif kind == SPAWN:
        _note_spawn(record, facts)
    elif kind == CHECKPOINT:
        return _read_checkpoint(record, facts)
    else:
        if kind == "transcript":
            facts.ran_in(CLIENTS[client].folder_of(record))
        return CLIENTS[client].read(kind, record, facts)
    return ()


def _note_spawn(record: Json, facts: Facts) -> None:
    facts.name(record.get("name"), _RECORDED_NAME)
    facts.is_deleted = record["op"] == "delete" or (facts.is_deleted and record["op"] != "spawn")
    if record["op"] == "spawn":
        facts.listed = True
        facts.saw(timestamp(record["at"]))
        facts.recorded_parent = record.get("parent")
        facts.observe({name: record.get(name) for name in ("channel", "peer")})


def _read_checkpoint(record: Json, facts: Facts) -> Iterator[Turn]:
    """A checkpoint may hold any JSON. What is not a message is searched as it is."""
    from threadkeep.agents.imports.plain import read_message, stated_time

    message = record["message"]
    if isinstance(message, dict) and "role" not in message and isinstance(message.get("message"), dict):
        message = message["message"]
    try:
        turns = list(read_message(message, facts, stated_time(message), CHECKPOINT))
    except (UnknownRecord, AttributeError, LookupError, TypeError):
        turns = [Turn(0, "tool", flatten(message), None, CHECKPOINT, CHECKPOINT)]
    return iter(turns)
