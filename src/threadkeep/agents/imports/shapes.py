"""Telling whose conversation an item of an export is."""

from threadkeep.agents import AGENTS, CLIENTS
from threadkeep.agents.imports.spool import Spooled
from threadkeep.base.model import Json
from threadkeep.formats.values import mapping

LISTS = ("messages", "history", "conversation")
EXPORTS = {name: export for name in CLIENTS if name not in AGENTS and (export := CLIENTS[name].export)}


def client_of(item: Json) -> str | None:
    """The client of a conversation or of a lone message."""
    fields = mapping(item)
    web = next((client for client, export in EXPORTS.items() if export.field in fields), None)
    return web or ("custom" if "role" in fields or messages_in(fields) else None)


def is_conversation(item: Json) -> bool:
    return client_of(item) in EXPORTS or bool(messages_in(mapping(item)))


def messages_in(item: dict[str, Json]) -> list[Json] | Spooled | None:
    """The messages of a plain conversation."""
    lists = (item[name] for name in LISTS if isinstance(item.get(name), list | Spooled))
    return next((found for found in lists if any("role" in mapping(message) for message in found)), None)
