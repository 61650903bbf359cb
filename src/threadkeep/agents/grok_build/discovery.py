"""Finding Grok Build's files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import Origin, find_markdown
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Document, Log, Owner
from threadkeep.formats.unfolding import Unfolding
from threadkeep.formats.values import count, mapping, read_bytes, read_settings, string

_SETTINGS_LIMIT = 1 << 20
_FOREVER_DAYS = 3650


def find(scan: Scan) -> None:
    for folder in scan.folders(".grok", scan.variable("GROK_HOME")):
        for project in scan.subfolders(f"{folder}/sessions"):
            for session in scan.subfolders(project.path):
                if not scan.focus or scan.focus.covers(session.path):
                    _find_session(scan, session.path)
        _find_memory(scan, folder)


def place(path: str, scan: Scan) -> str | None:
    return scan.moved(path, "sessions/[^/]+/[^/]+/.+", ".grok", scan.variable("GROK_HOME"))


def retention(folder: str) -> str | None:
    import tomllib

    path = f"{folder}/config.toml"
    with suppress(OSError, ValueError, Unreadable):
        settings = tomllib.loads(read_bytes(os.path.realpath(path), _SETTINGS_LIMIT).decode())
        if 0 < (days := count(mapping(settings.get("storage")).get("cleanup_ttl_days"))) < _FOREVER_DAYS:
            return f"Grok Build deletes sessions after {days} idle days (storage.cleanup_ttl_days in {path})"
    return None


def _find_session(scan: Scan, folder: str) -> None:
    for entry in scan.entries(folder):
        if format := _LOGS.get(entry.name):
            scan.file(entry.path, format)
        elif entry.name == "compaction_checkpoints" and scan.is_folder(entry):
            for saved in scan.entries(entry.path):
                if saved.name.endswith(".json"):
                    scan.file(saved.path, _COMPACTION)
        elif entry.name == "plan.md":
            find_markdown(scan, folder, "plan", partial(_origin, folder), (entry.name,))


def _find_memory(scan: Scan, folder: str) -> None:
    """The curated notes, without the daily logs and observations from which they are made."""
    find_markdown(scan, f"{folder}/memory", "memory", names=("MEMORY.md",))
    for workspace in scan.subfolders(f"{folder}/memory"):
        find_markdown(scan, workspace.path, "memory", names=("MEMORY.md",))
    for above in scan.subfolders(f"{folder}/memory-v2"):
        for scope in (above, *scan.subfolders(above.path)):
            find_markdown(scan, f"{scope.path}/topics", "memory")


def _owner(folder: str) -> Owner:
    """The log states neither its folder nor its kind, and reading it needs both from its first line on."""
    from urllib.parse import unquote

    above, session = os.path.split(folder)
    summary, named = read_settings(f"{folder}/summary.json"), unquote(os.path.basename(above))
    # The name of a long folder is a hash.
    cwd = string(mapping(summary.get("info")).get("cwd")) or (named if named.startswith("/") else None)
    if not str(summary.get("session_kind")).startswith("subagent"):
        return Owner(session, cwd)
    return Owner(session, cwd, {"relation": "subagent", "parents": _parents(above, session)})


def _parents(project: str, child: str) -> list[str]:
    """Only its parent's folder names a sub-agent. That is in another project's if it got a worktree."""
    from glob import escape, iglob

    for within in (escape(project), f"{escape(os.path.dirname(project))}/*"):
        for path in iglob(f"{within}/*/subagents/{escape(child)}/meta.json"):
            if parent := string(read_settings(path).get("parent_session_id")):
                return [parent]
    return []


def _origin(folder: str, path: str) -> Origin:
    owner = _owner(folder)
    return Origin(owner.cwd, owner.session)


def _identify(path: str, records: Iterator[Json]) -> Owner:
    return _owner(os.path.dirname(path))


# Not `chat_history.jsonl`: it has no times by which to forget, and Grok makes it again from the updates.
_LOGS = {
    "updates.jsonl": Log("transcript", _identify),
    # A remote's address may hold a token.
    "summary.json": Log("summary", _identify, False, Unfolding(withheld=("git_remotes",))),
}
_COMPACTION = Document("compaction", lambda path, data: _owner(path.rsplit("/", 2)[0]))
