"""Finding pi's files."""

import os
from collections.abc import Iterator

from threadkeep.agents.pi import dialect
from threadkeep.base.model import Json
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Log, Owner
from threadkeep.formats.values import file_name, read_settings, string
from threadkeep.fs.paths import expand


def find(scan: Scan) -> None:
    agent_folders = scan.folders(".pi/agent", scan.variable("PI_CODING_AGENT_DIR"))
    for folder in session_folders(scan, agent_folders, "PI_CODING_AGENT_SESSION_DIR"):
        find_transcripts(scan, folder, _TRANSCRIPT)


def place(path: str, scan: Scan) -> str | None:
    agent_folder = scan.variable("PI_CODING_AGENT_DIR") or f"{scan.home}/.pi/agent"
    if chosen := chosen_folders(scan, [agent_folder], "PI_CODING_AGENT_SESSION_DIR"):
        return f"{chosen[0]}/{os.path.basename(path)}"
    return scan.moved(path, "sessions/(?:[^/]+/)?[^/]+", ".pi/agent", agent_folder)


def session_folders(scan: Scan, agent_folders: list[str], *variables: str) -> list[str]:
    """Every place that sessions go or went: the default, the settings' and the environment's."""
    folders = [f"{folder}/sessions" for folder in agent_folders]
    moved = chosen_folders(scan, agent_folders, *variables)
    return folders + [folder for folder in moved if folder not in folders and scan.store(folder)]


def chosen_folders(scan: Scan, agent_folders: list[str], *variables: str) -> list[str]:
    """The sessions folders that variables and settings name, the one in effect first."""
    moved = [scan.variable(name) for name in variables]
    for folder in agent_folders:
        if configured := string(read_settings(f"{folder}/settings.json").get("sessionDir")):
            moved.append(
                expand(configured if configured[0] == "~" else os.path.join(folder, configured), scan.home)
            )
    return list(filter(None, moved))


def find_transcripts(scan: Scan, folder: str, format: Log) -> None:
    """Transcripts lie in a sessions folder itself, or one level down."""
    for entry in scan.entries(folder):
        if entry.name.endswith(".jsonl"):
            scan.file(entry.path, format)
        elif scan.is_folder(entry):
            for nested in scan.entries(entry.path):
                if nested.name.endswith(".jsonl"):
                    scan.file(nested.path, format)


def _identify(path: str, records: Iterator[Json]) -> Owner | None:
    if not (header := dialect.header(path, records)):
        return None
    observed: dict[str, Json] = {"aliases": [f"file:{file_name(path)}"]}
    if parent := string(header.get("parentSession")):
        claims = [f"file:{file_name(parent)}", dialect.id_in_name(parent)]
        observed |= {"relation": "fork", "parents": claims}
    return Owner(header["id"], string(header.get("cwd")), observed)


_TRANSCRIPT = Log("transcript", _identify)
