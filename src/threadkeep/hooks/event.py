"""What a hook is told on standard input. Our plugins use the field names of the agents' own hooks."""

import json
import os
from collections.abc import Mapping

from threadkeep.access.identity import Conversation
from threadkeep.agents import AGENTS, CLIENTS, OWN_CLIENT, agents_in_sight
from threadkeep.base.errors import BadRequest, Unreadable
from threadkeep.base.model import Json, SessionKey
from threadkeep.formats.spec import Borrowing
from threadkeep.fs.encoding import decode
from threadkeep.tuples import NamedTuple

_REMEDY = "Run `threadkeep setup` again, and upgrade threadkeep if the agent has changed"
_ID_LENGTH = 1024
_SETTINGS_LIMIT = 16 << 20


class Event(NamedTuple):
    """`session` is the one concerned: for an event in a sub-agent, that sub-agent."""

    session: SessionKey
    parent: SessionKey | None
    cwd: str
    transcript: str | None
    source: str | None
    messages: list[Json] | None
    conversation: Conversation | None
    fields: dict[str, Json]  # All of its input.


def parse_input(data: bytes) -> dict[str, Json]:
    try:
        fields = json.loads(decode(data))
    except (ValueError, RecursionError):
        raise BadRequest("The hook's input is not JSON", _REMEDY) from None
    return fields if isinstance(fields, dict) else {}


def real_caller(named: str, fields: dict[str, Json], env: Mapping[str, str]) -> str | None:
    """The agent that runs a hook which was set up for `named`. None if it also runs one of its own."""
    for client in agents_in_sight(None, env):
        if client != named and (borrows := AGENTS[client].host.borrows) and borrows.is_caller(fields, env):
            return None if _has_own_hooks(client, borrows, env) else client
    return named


def _has_own_hooks(client: str, borrows: Borrowing, env: Mapping[str, str]) -> bool:
    """Settings may have comments, so they are not parsed. They may be a link into the user's dotfiles."""
    from threadkeep.formats.scan import Scan
    from threadkeep.formats.values import read_bytes

    path = borrows.own_hooks(Scan(client, env.get("HOME", ""), env))
    try:
        return f"threadkeep hook {client} " in decode(read_bytes(os.path.realpath(path), _SETTINGS_LIMIT))
    except (OSError, Unreadable):
        return False


def parse_event(client: str, given: dict[str, Json]) -> Event:
    fields = AGENTS[client].host.event(given)
    if not (session := _id(fields, "session_id")):
        raise BadRequest("The hook's input has no session_id", _REMEDY)
    if not isinstance(messages := fields.get("messages"), list | None):
        raise BadRequest("The hook's messages are not an array", _REMEDY)
    key, parent = SessionKey(client, session), None
    transcript = _text(fields, "agent_transcript_path") or _text(fields, "transcript_path")
    if child := _id(fields, "agent_id"):
        key, parent = SessionKey(client, child), key
        # Some events in a sub-agent name the transcript of the session above it.
        transcript = transcript if transcript and child in transcript else None
    cwd = os.path.abspath(_text(fields, "cwd") or ".")
    return Event(
        key, parent, cwd, transcript, _text(fields, "source"), messages, _party(client, fields), fields
    )


def own_session(event: Event, env: Mapping[str, str]) -> SessionKey:
    """Who the agent is in its family, as for its MCP server: an operator may say, if its host does not."""
    host, pinned = AGENTS[event.session.client].host, env.get("THREADKEEP_SESSION")
    if not pinned or event.parent or host.session_variable or host.session_field or not host.events:
        return event.session
    client, _, name = pinned.partition(":")
    return SessionKey(client, name) if client in CLIENTS else SessionKey(OWN_CLIENT, pinned)


def _party(client: str, fields: dict[str, Json]) -> Conversation | None:
    """On a gateway, nobody is taken for the owner unless the plugin says so."""
    if peer := _text(fields, "peer"):
        return Conversation(client, _text(fields, "channel"), peer)
    if AGENTS[client].host.is_gateway and fields.get("owner") is not True:
        raise BadRequest("This call names no conversation", "Call through the threadkeep plugin")
    return None


def _id(fields: dict[str, Json], name: str) -> str | None:
    text = _text(fields, name)
    return text if text and len(text) <= _ID_LENGTH else None


def _text(fields: dict[str, Json], name: str) -> str | None:
    value = fields.get(name)
    return value if isinstance(value, str) and value.strip() and "\0" not in value else None
