"""Finding Cline's files."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from threadkeep.agents.cline.tasks.discovery import TASK_FILES, find_tasks, place_in_editor, storages
from threadkeep.base.errors import UNKNOWN_FORMAT, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.items import SHAPE_ERRORS
from threadkeep.formats.scan import Scan, Source
from threadkeep.formats.sources import Log, Owner
from threadkeep.formats.unfolding import Unfolding, fields_of
from threadkeep.formats.values import blocks, mapping, parse, read_bytes, read_settings, string, text_of

EXTENSION = "saoudrizwan.claude-dev"
MESSAGES_ENDING = ".messages.json"
MESSAGES, MANIFEST, COMPACTION = "transcript", "manifest", "compaction"
# The start of an alias: this session goes on with a task folder that is here, and opens with a copy of it.
RESUMED = "resumed-task:"

_FILE_LIMIT = 256 << 20


def data_folder(scan: Scan) -> str:
    """Where Cline keeps its sessions and settings now."""
    return scan.variable("CLINE_DATA_DIR") or f"{scan.variable('CLINE_DIR') or f'{scan.home}/.cline'}/data"


def find(scan: Scan) -> None:
    own = scan.home if scan.home.endswith("/.cline") else f"{scan.home}/.cline"
    # An extra root may name Cline's folder, its data folder, or an extension's storage.
    tops = scan.among(data_folder(scan), own, *storages(scan, EXTENSION))
    folders = dict.fromkeys(f"{top}/data" if os.path.isdir(f"{top}/data") else top for top in tops)
    tasks = {name for folder in folders for name in find_tasks(scan, folder)}
    chosen = scan.variable("CLINE_SESSION_DATA_DIR")
    homes = [f"{folder}/sessions" for folder in folders]
    if chosen and chosen not in homes and scan.store(chosen):
        homes.append(chosen)
    for session in (entry for home in homes for entry in scan.subfolders(home)):
        for entry in scan.entries(session.path):
            if entry.name.endswith(MESSAGES_ENDING):
                is_resumed = entry.name.removesuffix(MESSAGES_ENDING) in tasks
                scan.file(entry.path, _RESUMED if is_resumed else _MESSAGES)
            elif entry.name == f"{session.name}.json":
                scan.file(entry.path, _MANIFEST)
            elif entry.name == f"{session.name}.compaction.json":
                scan.file(entry.path, _COMPACTION)


def place(path: str, scan: Scan) -> str | None:
    if found := re.fullmatch(r".*/(([^/]+)/(?:\2(?:\.compaction)?|[^/]+\.messages)\.json)", path, re.DOTALL):
        return f"{scan.variable('CLINE_SESSION_DATA_DIR') or f'{data_folder(scan)}/sessions'}/{found[1]}"
    return place_in_editor(path, scan, EXTENSION) or scan.moved(path, TASK_FILES, "", data_folder(scan))


def files_of(session: str, found: list[Source]) -> list[Source]:
    """A session's folder, which also has its sub-agents' files."""
    return [source for source in found if f"/{root_of(session)}/" in source.path]


def root_of(session: str) -> str:
    """A sub-agent's id starts with that of the session at the top."""
    return session.partition("__")[0]


def tasks_given(content: Json) -> dict[str, str]:
    """The tasks that a message gives to sub-agents, by the ids of its calls."""
    calls = (one for one in blocks(content) if one["type"] == "tool_use" and one["name"] == "spawn_agent")
    return {call["id"]: str(mapping(call.get("input")).get("task")).strip() for call in calls}


def _identify(path: str, records: Iterator[Json]) -> Owner:
    folder, name = os.path.split(path)
    root, header = os.path.basename(folder), fields_of(next(records, None)) or {}
    if header.get("version", 1) != 1:
        raise Unreadable("is in a later version of Cline's format", UNKNOWN_FORMAT)
    manifest = read_settings(f"{folder}/{root}.json")
    metadata, cwd = mapping(manifest.get("metadata")), string(manifest.get("cwd"))
    if name.endswith(MESSAGES_ENDING) and (stem := name.removesuffix(MESSAGES_ENDING)) != root:
        child = string(header.get("sessionId")) or f"{root}__{stem}"
        opening: Json = next((record for record in records if fields_of(record) is None), {})
        parent = _spawner(path, text_of(opening.get("content")).strip()) or root
        return Owner(child, cwd, {"relation": "subagent", "parents": list(dict.fromkeys((parent, root)))})
    observed: dict[str, Json] = {}
    if source := string(mapping(metadata.get("fork")).get("forkedFromSessionId")):
        observed |= {"relation": "fork", "parents": [source]}
    if channel := string(metadata.get("transport")):  # A chat, through `cline connect`.
        person = string(metadata.get("participantKey")) if metadata.get("isDM") else None
        observed |= {"channel": channel, "peer": person or root}
    return Owner(root, cwd, observed)


def _spawner(path: str, task: str) -> str | None:
    """The sub-agent that gave this one its task, if one did. Their files name only the session at the top."""
    folder, own = os.path.split(path)
    others = {name for name in os.listdir(folder) if name.endswith(MESSAGES_ENDING)}
    for name in sorted(others - {own, os.path.basename(folder) + MESSAGES_ENDING}):
        with suppress(OSError, Unreadable, *SHAPE_ERRORS):  # A failure is reported when that file is read.
            if b'"spawn_agent"' in (data := read_bytes(f"{folder}/{name}", _FILE_LIMIT)):
                other = parse(data)
                if any(task in tasks_given(message["content"]).values() for message in other["messages"]):
                    return string(other["sessionId"])
    return None


def _identify_resumed(path: str, records: Iterator[Json]) -> Owner:
    owner = _identify(path, records)
    return owner._replace(observed={**owner.observed, "aliases": [RESUMED + owner.session]})


_MESSAGES = Log(MESSAGES, _identify, unfolding=Unfolding("messages"))
_RESUMED = _MESSAGES._replace(identify=_identify_resumed)
_MANIFEST = Log(MANIFEST, _identify, False, Unfolding("metadata.checkpoint.history"))
_COMPACTION = Log(COMPACTION, _identify, False, Unfolding("messages"))
