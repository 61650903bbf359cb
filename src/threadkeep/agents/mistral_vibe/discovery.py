"""Finding Vibe's sessions. Its `.env` and its settings hold keys, and are never kept."""

import os
from collections.abc import Iterator
from contextlib import suppress

from threadkeep.agents.mistral_vibe import store
from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import find_markdown
from threadkeep.formats.scan import Scan, Source
from threadkeep.formats.sources import Collection, Log, Owner
from threadkeep.formats.unfolding import Unfolding
from threadkeep.formats.values import mapping, read_bytes, read_settings, string
from threadkeep.fs.paths import expand

_CONFIG_LIMIT = 16 << 20
_SHORT_ID = 8


def find(scan: Scan) -> None:
    for home in scan.folders(".vibe", scan.variable("VIBE_HOME")):
        usual, chosen = f"{home}/logs/session", _chosen_folder(home, scan)
        for folder in (usual, *([chosen] if chosen and chosen != usual and scan.store(chosen) else ())):
            _find_logs(scan, folder)
            for session in scan.subfolders(f"{folder}/unified"):
                # A turn in progress changes only its journal.
                journals = sorted(entry.path for entry in scan.entries(f"{session.path}/journal"))
                scan.file(f"{session.path}/CURRENT", _STORE, journals[-1:])
        find_markdown(scan, f"{home}/plans", "plan")


def place(path: str, scan: Scan) -> str | None:
    home = scan.variable("VIBE_HOME") or f"{scan.home}/.vibe"
    folder = _chosen_folder(home, scan) or f"{home}/logs/session"
    top = os.path.dirname(path)
    while above := _parent_of(top):
        top = above
    return folder + path.removeprefix(os.path.dirname(top))


def files_of(session: str, found: list[Source]) -> list[Source]:
    """A session's files. An older one's folder has only the start of its id."""
    return [source for source in found if session in source.path or f"_{session[:_SHORT_ID]}/" in source.path]


def _chosen_folder(home: str, scan: Scan) -> str | None:
    """The `save_dir` of the settings, which are parsed only if they mention one."""
    with suppress(OSError, ValueError, Unreadable):
        if b"save_dir" in (data := read_bytes(os.path.realpath(f"{home}/config.toml"), _CONFIG_LIMIT)):
            import tomllib

            chosen = string(mapping(tomllib.loads(data.decode()).get("session_logging")).get("save_dir"))
            return expand(chosen, scan.home) if chosen and chosen[0] in "/~" else None
    return None


def _find_logs(scan: Scan, folder: str) -> None:
    for session in scan.subfolders(folder):
        for entry in scan.entries(session.path) if session.name != "unified" else ():
            if entry.name in _LOGS:
                scan.file(entry.path, _LOGS[entry.name])
            elif entry.name == "agents" and scan.is_folder(entry):
                _find_logs(scan, entry.path)


def _identify(path: str, records: Iterator[Json]) -> Owner:
    return _owner(os.path.dirname(path))


def _owner(folder: str) -> Owner:
    meta = read_settings(f"{folder}/meta.json")
    observed: dict[str, Json] = {}
    if above := _parent_of(folder):
        observed = {"relation": "subagent", "parents": [_owner(above).session]}
    elif source := string(meta.get("parent_session_id")):
        observed = {"relation": "fork", "parents": [source]}
    cwd = string(mapping(meta.get("environment")).get("working_directory"))
    return Owner(string(meta.get("session_id")) or os.path.basename(folder), cwd, observed)


def _parent_of(folder: str) -> str | None:
    """The folder of the session that started the sub-agent in this one."""
    above = os.path.dirname(folder)
    return os.path.dirname(above) if above.endswith("/agents") else None


_STORE = Collection(store.extract, holds_transcripts=True)
# It has all of the settings, with their providers' headers and their servers' variables.
_META = Unfolding(
    withheld=("config", "agent_profile", "experiments", "system_prompt", "tools_available"),
    spared=("config.active_model",),
)
_LOGS = {"meta.json": Log("meta", _identify, False, _META), "messages.jsonl": Log("transcript", _identify)}
