"""pi: a folder of transcripts for each working directory. It has forks, and no sub-agents."""

import os
from collections.abc import Iterator

from threadkeep.agents import pi_format
from threadkeep.base.model import Json, Session
from threadkeep.formats.scan import Scan
from threadkeep.formats.spec import Agent, Facts, Log, Owner, Turn
from threadkeep.formats.values import read_settings, string
from threadkeep.fs.paths import expand


class Pi(Agent):
    name = "pi"

    def find(self, scan: Scan) -> None:
        agent_folders = scan.folders(".pi/agent", scan.variable("PI_CODING_AGENT_DIR"))
        for folder in session_folders(scan, agent_folders, "PI_CODING_AGENT_SESSION_DIR"):
            find_transcripts(scan, folder, _TRANSCRIPT)

    def place(self, path: str, scan: Scan) -> str | None:
        agent_folder = scan.variable("PI_CODING_AGENT_DIR") or f"{scan.home}/.pi/agent"
        if chosen := chosen_folders(scan, [agent_folder], "PI_CODING_AGENT_SESSION_DIR"):
            return f"{chosen[0]}/{os.path.basename(path)}"
        return scan.moved(path, "sessions/(?:[^/]+/)?[^/]+", ".pi/agent", agent_folder)

    def read(self, kind: str, record: Json, facts: Facts) -> Iterator[Turn]:
        return pi_format.read_entry(record, facts)

    def resume(self, session: Session) -> list[str] | None:
        return ["pi", "--session", session.path or session.id]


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
    if not (header := pi_format.header(path, records)):
        return None
    observed: dict[str, Json] = {"aliases": [f"file:{pi_format.file_name(path)}"]}
    if parent := string(header.get("parentSession")):
        claims = [f"file:{pi_format.file_name(parent)}", pi_format.id_in_name(parent)]
        observed |= {"relation": "fork", "parents": claims}
    return Owner(header["id"], string(header.get("cwd")), observed)


_TRANSCRIPT = Log("transcript", _identify)
