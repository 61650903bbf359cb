"""What Antigravity's indexes say of a conversation. Its log names neither its folder nor its parent."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from threadkeep.agents.antigravity.discovery import INDEX
from threadkeep.agents.antigravity.tools import calls_in
from threadkeep.agents.editors import folder_of_uri
from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.database import checksum, open_database
from threadkeep.formats.items import SHAPE_ERRORS
from threadkeep.formats.sources import Owner, Rows
from threadkeep.formats.values import decoded, mapping, read_json_lines, read_settings, string

_TABLE = "conversation_summaries"
_COLUMNS = ("conversation_id", "title", "workspace_uris", "parent_conversation_id", "last_modified_time")
_SUBAGENTS_FOLDER = r'(?ms)^Created the following subagent.*?"workspaceUris":\s*\[\s*"([^"]+)"'
_HISTORY_LIMIT = 64 << 20
_HEAD_STEPS = 200


def owner_of(folder: str, session: str, steps: Iterator[Json]) -> Owner:
    row: dict[str, Json] = {}
    if os.path.isfile(path := f"{folder}/{INDEX}"):
        with suppress(Unreadable):  # It is a source too, and is reported as that.
            row = next(iter(_rows(path, "WHERE conversation_id = ?", session)), {})
    owner = _owner(session, row)
    return owner._replace(cwd=owner.cwd or _cached_folder(folder, session) or _first_folder(steps))


def titles(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    """A row changes at every turn, so it is kept only when what we take from it does."""
    for row in _rows(path):
        if not (session := string(row.get("conversation_id"))):
            continue
        owner = _owner(session, row)
        if cursor.get(session) != (state := checksum((owner, row.get("title")))):
            title = {"title": row.get("title"), "modified_at": row.get("last_modified_time")}
            yield Rows(owner, "title", [title])
            cursor[session] = state


def _rows(path: str, condition: str = "", *values: str) -> list[dict[str, Json]]:
    with open_database(path, [_TABLE]) as db:
        db.require(_TABLE)
        columns = ", ".join(sorted(db.columns(_TABLE).intersection(_COLUMNS)))
        return list(db.rows(f"SELECT {columns} FROM {_TABLE} {condition}", *values))


def _owner(session: str, row: dict[str, Json]) -> Owner:
    parent = string(row.get("parent_conversation_id"))
    observed = {"relation": "subagent", "parents": [parent]} if parent else {}
    return Owner(session, _first_of(decoded(row.get("workspace_uris"))), observed)


def _first_of(uris: Json) -> str | None:
    return folder_of_uri(uris[0]) if isinstance(uris, list) and uris else None


def _cached_folder(folder: str, session: str) -> str | None:
    """From the lists that `agy` keeps for its picker, its prompt history and `--continue`."""
    listed = mapping(read_settings(f"{folder}/cache/conversation_metadata.json").get("conversations"))
    if found := _first_of(mapping(mapping(listed.get(session)).get("summary")).get("WorkspaceURIs")):
        return found
    with suppress(OSError, Unreadable):
        for prompt in read_json_lines(f"{folder}/history.jsonl", _HISTORY_LIMIT):
            if prompt.get("conversationId") == session and (found := string(prompt.get("workspace"))):
                return found
    latest = read_settings(f"{folder}/cache/last_conversations.json")
    return next((workspace for workspace, name in latest.items() if name == session), None)


def _first_folder(steps: Iterator[Json]) -> str | None:
    """Where its first command or sub-agent ran, unless that was the agent's own scratch folder."""
    for step in islice(steps, _HEAD_STEPS):
        with suppress(*SHAPE_ERRORS):
            for _, arguments in calls_in(step):
                if (cwd := string(arguments.get("cwd"))) and ".gemini" not in cwd:
                    return cwd
            if spawned := re.search(_SUBAGENTS_FOLDER, step["content"]):
                return folder_of_uri(spawned[1])
    return None
