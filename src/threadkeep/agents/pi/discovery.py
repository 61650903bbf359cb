"""Finding pi's files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from threadkeep.agents.pi import dialect, kin
from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Log, Owner
from threadkeep.formats.values import file_name, read_settings, string
from threadkeep.fs.paths import expand, is_within


def find(scan: Scan) -> None:
    agent_folders = scan.folders(".pi/agent", scan.variable("PI_CODING_AGENT_DIR"))
    for folder in session_folders(scan, agent_folders, "PI_CODING_AGENT_SESSION_DIR"):
        find_transcripts(scan, folder, _TRANSCRIPT)
    if agent_folders:
        _find_in_projects(scan, _relative_setting(agent_folders[0]))


def _find_in_projects(scan: Scan, relative: str | None) -> None:
    """A relative `sessionDir` counts from wherever pi is started, and a project may set its own."""
    projects = [scan.home, *scan.projects()]
    with suppress(OSError):
        projects.append(os.getcwd())
    for project in dict.fromkeys(filter(os.path.isabs, projects)):
        if relative and scan.store(folder := os.path.normpath(f"{project}/{relative}")):
            find_transcripts(scan, folder, _TRANSCRIPT)
        own = _setting(f"{project}/.pi")
        if own and scan.store(
            folder := expand(own if own[0] == "~" else os.path.join(project, own), scan.home)
        ):
            find_transcripts(scan, folder, Log("transcript", partial(_identify_within, project)))


def _setting(folder: str) -> str | None:
    return string(read_settings(f"{folder}/settings.json").get("sessionDir"))


def _relative_setting(agent_folder: str) -> str | None:
    configured = _setting(agent_folder)
    return os.path.normpath(configured) if configured and configured[0] not in "~/" else None


def place(path: str, scan: Scan) -> str | None:
    agent_folder = scan.variable("PI_CODING_AGENT_DIR") or f"{scan.home}/.pi/agent"
    if (relative := _relative_setting(agent_folder)) and os.path.dirname(path).endswith(f"/{relative}"):
        return path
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
        if configured := _setting(folder):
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
    head = list(islice(records, kin.HEAD_LINES))
    if kin.is_forks_transcript(head):  # A file has one source, so the fork's own search cannot take it.
        from threadkeep.agents.oh_my_pi.identity import identify

        owner = identify(path, iter(head))
        return owner and owner._replace(client="oh-my-pi")
    if not (header := dialect.header(path, iter(head))):
        return None
    observed: dict[str, Json] = {"aliases": [f"file:{file_name(path)}"]}
    if parent := string(header.get("parentSession")):
        claims = [f"file:{file_name(parent)}", dialect.id_in_name(parent)]
        observed |= {"relation": "fork", "parents": claims}
    return Owner(header["id"], string(header.get("cwd")), observed)


def _identify_within(project: str, path: str, records: Iterator[Json]) -> Owner | None:
    """A cloned repository can bring settings and transcripts, which must not pass for another project's."""
    owner = _identify(path, records)
    if owner and not is_within(os.path.realpath(owner.cwd or "/"), os.path.realpath(project)):
        raise Unreadable(
            f"is named by the settings of {project}, but was recorded in another folder",
            "Name its folder in PI_CODING_AGENT_SESSION_DIR, or add it to `exclude_paths`",
        )
    return owner


_TRANSCRIPT = Log("transcript", _identify)
