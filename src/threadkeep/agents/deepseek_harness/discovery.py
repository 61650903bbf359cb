"""Finding DeepSeek Harness's logs."""

import re
from collections.abc import Iterator

from threadkeep.base.errors import UNKNOWN_FORMAT, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Log, Owner
from threadkeep.formats.values import string

_LOG_NAME = r"session(?:\.v(\d{1,6}))?\.jsonl(?:\.zstd)?"


def find(scan: Scan) -> None:
    for folder in scan.folders(".dsh", scan.variable("DSH_HOME")):
        for project in scan.subfolders(f"{folder}/sessions"):
            for session in scan.subfolders(project.path):
                if not scan.focus or scan.focus.covers(session.path):
                    _find_log(scan, session.path)


def place(path: str, scan: Scan) -> str | None:
    return scan.moved(path, "sessions/[^/]+/[^/]+/[^/]+", ".dsh", scan.variable("DSH_HOME"))


def _find_log(scan: Scan, folder: str) -> None:
    """A new release copies a log into its own format, and leaves the earlier file beside it."""
    named = ((re.fullmatch(_LOG_NAME, entry.name), entry.path) for entry in scan.entries(folder))
    if logs := [(int(found[1] or 0), path) for found, path in named if found]:
        scan.file(max(logs)[1], _TRANSCRIPT)


def _identify(path: str, records: Iterator[Json]) -> Owner | None:
    if (header := next(records, None)) is None:
        return None
    if header.get("type") == "session" and (session := string(header.get("id"))):
        return Owner(session, string(header.get("cwd")))
    if "type" in header:  # Its header is damaged.
        return Owner(path.split("/")[-2])
    raise Unreadable("is no log of session events", UNKNOWN_FORMAT)


_TRANSCRIPT = Log("transcript", _identify)
