"""Which session a file of Kimi's belongs to, and where that ran. The logs themselves say neither."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import Origin
from threadkeep.formats.sources import Owner
from threadkeep.formats.values import file_name, mapping, read_json_lines, read_settings, string, timestamp

_MAIN = "main"
_INDEX_LIMIT = 64 << 20


def agent_id(session: str, agent: str) -> str:
    """The id of an agent of the same top session as `session`. Each session has its own `agent-0`."""
    return top_of(session) if agent == _MAIN else f"{agent}.{top_of(session)}"


def top_of(session: str) -> str:
    return session.rpartition(".")[2]


def identify(folders: list[str], path: str, records: Iterator[Json]) -> Owner | None:
    """For a log of Kimi Code's. `folders` are all that are read."""
    folder, session, agent = _parts(path)
    state = read_settings(f"{folder}/state.json")
    observed: dict[str, Json] = {}
    if agent != _MAIN:
        if _is_unused_copy(path, state, folders, records):
            return None
        described = mapping(mapping(state.get("agents")).get(agent))
        labels = mapping(described.get("labels"))
        above = string(labels.get("parentAgentId")) or string(described.get("parentAgentId")) or _MAIN
        observed = {"relation": "subagent", "parents": [agent_id(session, above)]}
        observed["agent"] = string(labels.get("profileName"))
    elif source := string(state.get("forkedFrom")):
        observed = {"relation": "fork", "parents": [source]}
    elif original := _migrated_from(state, folders, "wire.jsonl"):
        observed = {"relation": "continuation", "parents": [original]}
    return Owner(agent_id(session, agent), _folder_of(folder, state), observed)


def identify_state(path: str, records: Iterator[Json]) -> Owner:
    folder = os.path.dirname(path)
    state = read_settings(f"{folder}/state.json")
    return Owner(os.path.basename(folder), _folder_of(folder, state) or _old_folder_of(folder))


def identify_output(path: str, data: bytes) -> Owner | None:
    """A task's output is kept once it has ended, if it is a command's and not a sub-agent's report."""
    if path.endswith("/output.log"):
        task = read_settings(f"{os.path.dirname(path)}.json")
        if task.get("status") == "running" or task.get("kind", "process") != "process":
            return None
    folder, session, agent = _parts(path)
    state = read_settings(f"{folder}/state.json")
    return None if _has_original(path, state) else Owner(agent_id(session, agent), _folder_of(folder, state))


def origin_of_plan(path: str) -> Origin:
    folder, session, _ = _parts(path)
    return Origin(_folder_of(folder, read_settings(f"{folder}/state.json")), session)


def identify_old(path: str, records: Iterator[Json]) -> Owner:
    """For a log of Kimi CLI's."""
    folder = os.path.dirname(path)
    above, agent = os.path.split(folder)
    if os.path.basename(above) != "subagents":
        return Owner(agent, _old_folder_of(folder))
    session = os.path.basename(top := os.path.dirname(above))
    kind = string(read_settings(f"{folder}/meta.json").get("subagent_type"))
    observed = {"relation": "subagent", "parents": [session], "agent": kind}
    return Owner(agent_id(session, agent), _old_folder_of(top), observed)


def _parts(path: str) -> tuple[str, str, str]:
    """The session's folder, its id, and the name of the agent."""
    folder, _, within = path.rpartition("/agents/")
    return folder, os.path.basename(folder), within.partition("/")[0]


def _has_original(path: str, state: dict[str, Json]) -> bool:
    """Whether the session is a fork, and its source has this file too."""
    folder, source = _parts(path)[0], string(state.get("forkedFrom"))
    return bool(source) and os.path.isfile(f"{os.path.dirname(folder)}/{source}{path.removeprefix(folder)}")


def _is_unused_copy(path: str, state: dict[str, Json], folders: list[str], records: Iterator[Json]) -> bool:
    """Whether a sub-agent came with a fork or a migration, and says nothing that its original does not."""
    is_forked = _has_original(path, state)
    if not (is_forked or _migrated_from(state, folders, f"subagents/{_parts(path)[2]}/wire.jsonl")):
        return False
    last = mapping(next(iter(deque(records, 1)), {}))
    if is_forked:
        return last.get("type") == "forked"
    return (timestamp(last.get("time")) or 0) <= (timestamp(state["custom"].get("imported_at")) or 0)


def _migrated_from(state: dict[str, Json], folders: list[str], log: str) -> str | None:
    """The session of Kimi CLI that this one was made from, if its `log` is read too."""
    source = string(mapping(state.get("custom")).get("kimi_cli_source_path"))
    if not source:
        return None
    session, project = file_name(source), file_name(source[: -len(file_name(source)) - 1])
    is_read = any(os.path.isfile(f"{folder}/sessions/{project}/{session}/{log}") for folder in folders)
    return session if is_read else None


def _folder_of(folder: str, state: dict[str, Json]) -> str | None:
    if stated := string(state.get("cwd")) or string(state.get("workDir")):
        return stated
    with suppress(OSError, Unreadable):
        for line in read_json_lines(f"{_root(folder)}/session_index.jsonl", _INDEX_LIMIT):
            if line.get("sessionId") == os.path.basename(folder):
                return string(line.get("workDir"))
    return None


def _old_folder_of(folder: str) -> str | None:
    """Kimi CLI names a project's folder after a digest of its path."""
    from hashlib import md5

    digest = os.path.basename(os.path.dirname(folder))
    for project in read_settings(f"{_root(folder)}/kimi.json").get("work_dirs") or ():
        path = string(mapping(project).get("path"))
        if path and digest.endswith(md5(path.encode(errors="replace"), usedforsecurity=False).hexdigest()):
            return path
    return None


def _root(folder: str) -> str:
    return folder.rsplit("/", 3)[0]
