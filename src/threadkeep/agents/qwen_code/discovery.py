"""Finding Qwen Code's files."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from threadkeep.agents.claude_code.discovery import follow_process
from threadkeep.agents.claude_code.memory import origin_of_memory
from threadkeep.agents.qwen_code.owners import origin_of_plan, owner_of_output
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import find_markdown
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Document, Log, Owner
from threadkeep.formats.unfolding import Unfolding
from threadkeep.formats.values import mapping, read_settings, string
from threadkeep.fs.paths import expand

_HEAD_LINES = 20


def find(scan: Scan) -> None:
    folders = scan.folders(".qwen", _runtime_folder(scan), scan.variable("QWEN_HOME"))
    for folder in folders:
        for project in scan.subfolders(f"{folder}/projects"):
            _find_in_project(scan, project.path)
        _find_outputs(scan, folder)
        find_markdown(scan, folder, "memory", names=("QWEN.md",))
        find_markdown(scan, f"{folder}/memories", "memory")
        find_markdown(scan, f"{folder}/plans", "plan", partial(origin_of_plan, folders))


def place(path: str, scan: Scan) -> str | None:
    tail = r"projects/[^/]+/(?:chats|subagents)/.+|tmp/[0-9a-f]{64}/.+"
    return scan.moved(path, tail, ".qwen", _runtime_folder(scan) or scan.variable("QWEN_HOME"))


def own_folder(scan: Scan) -> str:
    return scan.variable("QWEN_HOME") or f"{scan.home}/.qwen"


def follow_session(scan: Scan, launched: str) -> Callable[[], str | None]:
    return follow_process(scan, f"{own_folder(scan)}/sessions", launched)


def _runtime_folder(scan: Scan) -> str | None:
    """Where sessions go instead, if anywhere. A relative setting means another folder in each project."""
    if chosen := scan.variable("QWEN_RUNTIME_DIR"):
        return chosen
    settings = read_settings(f"{own_folder(scan)}/settings.json")
    named = string(mapping(settings.get("advanced")).get("runtimeOutputDir"))
    return expand(named, scan.home) if named and named.startswith(("/", "~")) else None


def _find_in_project(scan: Scan, project: str) -> None:
    for entry in scan.entries(project):
        if entry.name == "chats" and scan.is_folder(entry):
            _find_chats(scan, entry.path)
        elif entry.name == "subagents" and scan.is_folder(entry):
            for session in scan.subfolders(entry.path):
                _find_subagents(scan, session.path)
        elif entry.name == "memory":
            find_markdown(scan, entry.path, "memory", partial(origin_of_memory, project, within="chats"))


def _find_chats(scan: Scan, folder: str) -> None:
    for entry in scan.entries(folder):
        # Other logs lie beside a session's, as ID.ledger.jsonl.
        if entry.name.partition(".")[2] == "jsonl":
            scan.file(entry.path, _TRANSCRIPT)
        elif entry.name == "archive" and scan.is_folder(entry):
            _find_chats(scan, entry.path)


def _find_subagents(scan: Scan, folder: str) -> None:
    for entry in scan.entries(folder):
        if entry.name.startswith("agent-") and entry.name.endswith((".jsonl", ".meta.json")):
            scan.file(entry.path, _TRANSCRIPT if entry.name.endswith(".jsonl") else _META)


def _find_outputs(scan: Scan, folder: str) -> None:
    output = Document("output", lambda path, data: owner_of_output(folder, path), is_json=False)
    for project in () if scan.focus else scan.subfolders(f"{folder}/tmp"):
        for entry in scan.entries(project.path):
            if entry.name.endswith(".output"):
                scan.file(entry.path, output)
            elif entry.name == "tool-results" and scan.is_folder(entry):
                for result in scan.entries(entry.path):
                    if result.name.endswith(".txt"):
                        scan.file(result.path, output)


def _identify(path: str, records: Iterator[Json]) -> Owner:
    """A sub-agent's records carry the id of the session at the top, so the file's name is the id."""
    above, name = os.path.split(path.removesuffix(".jsonl"))
    folders = (string(mapping(record).get("cwd")) for record in islice(records, _HEAD_LINES))
    cwd = next(filter(None, folders), None)
    if not name.startswith("agent-"):
        return Owner(name, cwd)
    observed = {"relation": "subagent", "parents": [os.path.basename(above)]}
    return Owner(name.removeprefix("agent-"), cwd, observed)


def _identify_meta(path: str, records: Iterator[Json]) -> Owner:
    return Owner(os.path.basename(path).removeprefix("agent-").removesuffix(".meta.json"))


_TRANSCRIPT = Log("transcript", _identify)
# The flags have the provider's address, which may hold a key.
_META = Log("meta", _identify_meta, False, Unfolding(withheld=("persistedCliFlags",)))
