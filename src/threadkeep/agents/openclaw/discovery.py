"""Finding every OpenClaw store: configured, retired or only on disk, in both eras."""

import os
from functools import partial

from threadkeep.agents.openclaw import config as configuration
from threadkeep.agents.openclaw.config import AgentStore, Config
from threadkeep.agents.openclaw.stores import extract_acp, extract_database, extract_index, identify
from threadkeep.base.errors import ACKNOWLEDGE, Unreadable
from threadkeep.formats.agent_files import Origin, find_markdown
from threadkeep.formats.keys import DEFAULT_AGENT, agent_id
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Log

_DATABASE = "openclaw-agent"
_NOT_TRANSCRIPTS = (".trajectory.", ".checkpoint.", ".bak.", ".acp-stream.")


def find(scan: Scan) -> None:
    for state in _state_folders(scan):
        try:
            config = configuration.load_config(state, scan.env, scan.home)
        except Unreadable as error:
            path = configuration.config_path(state, scan.env, scan.home) or state
            scan.gap(path, f"{error.cause}, so stores outside {state} may be missed", error.remedy)
            config = Config(scan.home, state)
        roots = {f"{state}/agents": None}
        loose = []
        for store in config.all_stores():
            if root := agents_root(store.path):
                roots[root] = None
            else:
                loose.append(store)
        for root in roots:
            if scan.store(root):
                _find_agents(scan, root)
        find_stores(scan, loose)
        scan.database(f"{state}/state/openclaw.sqlite", Collection(extract_acp))
        for entry in scan.entries(state):
            if entry.name.partition("-")[0] == "workspace" and entry.is_dir(follow_symlinks=False):
                _find_memory(scan, entry.path)


def _find_memory(scan: Scan, workspace: str) -> None:
    find_markdown(scan, workspace, "memory", lambda path: Origin(workspace), names=("MEMORY.md", "memory"))


def place(path: str, scan: Scan) -> str | None:
    """Where a transcript belongs now. A profile's stays in that profile."""
    state = configuration.active_state(scan.env, scan.home)
    if profile := next((name for name in path.split("/") if name.startswith(".openclaw-")), None):
        state = f"{configuration.claw_home(scan.env, scan.home)}/{profile}"
    return scan.moved(path, "agents/[^/]+/sessions/.+", ".openclaw", state)


def agents_root(path: str) -> str | None:
    """`<root>/agents`, for a store shaped `<root>/agents/<id>/sessions/sessions.json`."""
    parts = path.split("/")
    is_shaped = parts[-2:] == ["sessions", "sessions.json"] and parts[-4:-3] == ["agents"]
    return "/".join(parts[:-3]) if is_shaped else None


def database_paths(store: AgentStore) -> list[str]:
    """Where the SQLite era keeps the store that a JSON path names."""
    folder, name = os.path.split(store.path)
    if name.endswith(".sqlite"):
        return [store.path]
    if agents_root(store.path):
        return [f"{os.path.dirname(folder)}/agent/{_DATABASE}.sqlite"]
    stem = _DATABASE if name == "sessions.json" else name.removesuffix(".json")
    paths = [f"{folder}/{stem}.sqlite", f"{folder}/{stem}.{store.agent}.sqlite"]
    while os.path.lexists(clash := f"{folder}/{stem}.{store.agent}.{len(paths)}.sqlite"):
        paths.append(clash)
    return paths


def _state_folders(scan: Scan) -> list[str]:
    home = configuration.claw_home(scan.env, scan.home)
    try:
        profiles = sorted(name for name in os.listdir(home) if name.startswith(".openclaw-"))
    except OSError:
        profiles = []
    active = configuration.active_state(scan.env, scan.home)
    folders = scan.folders(".openclaw", *([active, *(f"{home}/{name}" for name in profiles)] if home else []))
    # A configuration elsewhere can name stores even when the state folder is missing.
    return folders or ([active] if scan.variable("OPENCLAW_CONFIG_PATH") else [])


def _find_agents(scan: Scan, root: str) -> None:
    for folder in sorted(scan.subfolders(root), key=lambda entry: entry.name):
        agent = agent_id(folder.name)
        if agent == DEFAULT_AGENT and folder.name.strip().lower() != DEFAULT_AGENT:
            scan.gap(folder.path, "is not named like an agent, so OpenClaw ignores it", ACKNOWLEDGE)
            continue
        for entry in scan.entries(folder.path):
            if entry.name == "sessions" and scan.is_folder(entry):
                _find_sessions(scan, agent, entry.path)
            elif entry.name == "agent" and scan.is_folder(entry):
                _find_database(scan, agent, f"{entry.path}/{_DATABASE}.sqlite")


def _find_sessions(scan: Scan, agent: str, folder: str) -> None:
    transcript = Log("transcript", partial(identify, agent))
    for entry in scan.entries(folder):
        name = entry.name
        if name == "sessions.json":
            scan.file(entry.path, Collection(partial(extract_index, agent)))
        elif name == "cold" and scan.is_folder(entry):
            _find_sessions(scan, agent, entry.path)
        elif _is_transcript(name):
            scan.file(entry.path, transcript)


def _is_transcript(name: str) -> bool:
    live_or_archived = (
        name.endswith((".jsonl", ".jsonl.zst")) or ".jsonl.reset." in name or ".jsonl.deleted." in name
    )
    return live_or_archived and not any(mark in name for mark in _NOT_TRANSCRIPTS)


def _find_database(scan: Scan, agent: str, path: str) -> bool:
    return scan.database(path, Collection(partial(extract_database, agent), holds_transcripts=True))


def find_stores(scan: Scan, stores: list[AgentStore]) -> None:
    """Take stores as they are named. Their folders may hold anything else besides transcripts."""
    seen = set()
    for store in stores:
        for path in (store.path, *database_paths(store)):
            if path in seen:
                continue
            seen.add(path)
            if path.endswith(".sqlite"):
                found = _find_database(scan, store.agent, path)
            else:
                found = scan.file(path, Collection(partial(extract_index, store.agent)))
            if found and scan.store(folder := os.path.dirname(path)):
                transcript = Log("transcript", partial(identify, store.agent, strict=False))
                for entry in scan.entries(folder):
                    if _is_transcript(entry.name):
                        scan.file(entry.path, transcript)
