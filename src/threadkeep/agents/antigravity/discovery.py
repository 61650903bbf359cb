"""Finding Antigravity's files. The rest of `~/.gemini` is left alone: it holds the login."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from threadkeep.base.errors import ACKNOWLEDGE
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import Origin, find_markdown
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Log, Owner, Rows

INDEX = "conversation_summaries.db"

_PRODUCTS = ("antigravity-cli", "antigravity-ide", "antigravity")
_LOGS = ".system_generated/logs"
# One conversation's steps: uncut, with long fields cut short, and under their earliest name.
_LOG_NAMES = ("transcript_full.jsonl", "transcript.jsonl", "overview.txt")
_UNUSED_BYTES = 128 << 10  # The database of a conversation in which nothing was said is smaller.
_UNLOGGED = "holds conversations that have no transcript, in a format that only Antigravity reads"


def find(scan: Scan) -> None:
    for folder in (found for product in _PRODUCTS for found in scan.folders(f".gemini/{product}")):
        logged = {
            entry.name
            for entry in scan.subfolders(f"{folder}/brain")
            if (not scan.focus or scan.focus.covers(entry.path)) and _find_conversation(scan, entry.path)
        }
        if not scan.focus:
            scan.database(f"{folder}/{INDEX}", _TITLES)
            find_markdown(scan, f"{folder}/knowledge", "memory")
            if any(_is_unlogged(entry, logged) for entry in scan.entries(f"{folder}/conversations")):
                scan.gap(f"{folder}/conversations", _UNLOGGED, ACKNOWLEDGE)


def place(path: str, scan: Scan) -> str | None:
    return scan.moved(path, "antigravity(?:-cli|-ide)?/brain/.+", ".gemini", None)


def _find_conversation(scan: Scan, folder: str) -> bool:
    """Whether it has a log. Beside that lie the plans and reports that the agent wrote for the user."""
    if names := tuple(entry.name for entry in scan.entries(folder) if entry.name.endswith(".md")):
        find_markdown(scan, folder, "plan", partial(_origin, folder), names)
    return any(scan.file(f"{folder}/{_LOGS}/{name}", _TRANSCRIPT) for name in _LOG_NAMES)


def _is_unlogged(entry: os.DirEntry[str], logged: set[str]) -> bool:
    name, _, ending = entry.name.partition(".")
    with suppress(FileNotFoundError):
        return name not in logged and (
            ending == "pb" or (ending == "db" and entry.stat(follow_symlinks=False).st_size > _UNUSED_BYTES)
        )
    return False


def _identify(path: str, records: Iterator[Json]) -> Owner:
    from threadkeep.agents.antigravity.indexes import owner_of

    folder, _, within = path.rpartition("/brain/")
    return owner_of(folder, within.partition("/")[0], records)


def _origin(conversation: str, path: str) -> Origin:
    owner = _identify(conversation, iter(()))
    return Origin(owner.cwd, owner.session)


def _titles(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    from threadkeep.agents.antigravity.indexes import titles

    return titles(path, cursor)


_TRANSCRIPT = Log("transcript", _identify)
_TITLES = Collection(_titles)
