"""Finding Claude Code's files."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from threadkeep.agents.claude_code.memory import origin_of_memory, origin_of_plan
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import find_markdown
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Document, Log, Owner, Rows
from threadkeep.formats.values import mapping, read_json_lines, read_settings, string

_HEAD_LINES = 200
_CALLS_LIMIT = 256 << 20
_FOREVER_DAYS = 3650


def find(scan: Scan) -> None:
    for folder in scan.folders(".claude", scan.variable("CLAUDE_CONFIG_DIR")):
        for project in scan.subfolders(f"{folder}/projects"):
            find_sessions(scan, project.path, _TRANSCRIPT)
        find_markdown(scan, f"{folder}/plans", "plan", partial(origin_of_plan, f"{folder}/projects"))
        find_markdown(scan, f"{folder}/agent-memory", "memory")


def place(path: str, scan: Scan) -> str | None:
    return scan.moved(path, "projects/[^/]+/.+", ".claude", scan.variable("CLAUDE_CONFIG_DIR"))


def retention(folder: str) -> str | None:
    path = f"{folder}/settings.json"
    days = read_settings(path).get("cleanupPeriodDays", 30)
    if isinstance(days, int) and days >= _FOREVER_DAYS:
        return None
    return f"Claude Code deletes transcripts after {days} days (cleanupPeriodDays in {path})"


def follow_session(scan: Scan, launched: str) -> Callable[[], str | None]:
    folder = scan.variable("CLAUDE_CONFIG_DIR") or f"{scan.home}/.claude"
    return follow_process(scan, f"{folder}/sessions", launched)


def follow_process(scan: Scan, folder: str, launched: str) -> Callable[[], str | None]:
    """Follow the file in which the process that started us, in the session `launched`, names its session.

    Its servers outlive `/clear` and `/resume`, and are told of neither.
    """
    parent = f"{folder}/{os.getppid()}.json"
    # A launcher may stand between that process and this one.
    paths = (parent, *(entry.path for entry in scan.entries(folder) if entry.name.endswith(".json")))
    path = next((path for path in paths if _session_in(path) == launched), parent)
    return lambda: _session_in(path)


def _session_in(path: str) -> str | None:
    return string(read_settings(path).get("sessionId"))


def find_sessions(scan: Scan, folder: str, transcript: Log, is_nested: bool = False) -> None:
    """Report the files of a project's folder.

    A folder in it is a session's, or one level of a project's folder that was copied into itself.
    """
    for entry in scan.entries(folder):
        if scan.focus and not scan.focus.covers(entry.path):
            continue
        if entry.name.endswith(".jsonl"):
            scan.file(entry.path, transcript)
        elif entry.name == "memory":
            find_markdown(scan, entry.path, "memory", partial(origin_of_memory, folder))
        elif scan.is_folder(entry):
            _find_side_files(scan, entry.path, transcript)
            if not (is_nested or _is_uuid(entry.name)):
                find_sessions(scan, entry.path, transcript, is_nested=True)


def _find_side_files(scan: Scan, session_folder: str, transcript: Log) -> None:
    for entry in scan.entries(session_folder):
        if entry.name == "custom-title.json":
            scan.file(entry.path, _TITLE)
        elif entry.name == "subagents" and scan.is_folder(entry):
            _find_subagents(scan, entry.path, transcript)
        elif entry.name == "tool-results" and scan.is_folder(entry):
            for output in scan.entries(entry.path):
                if output.name.endswith((".txt", ".json")):
                    scan.file(output.path, _OUTPUT)


def _find_subagents(scan: Scan, folder: str, transcript: Log) -> None:
    for entry in scan.entries(folder):
        name = entry.name
        if name.startswith("agent-") and name.endswith((".jsonl", ".meta.json")):
            scan.file(entry.path, transcript if name.endswith(".jsonl") else _META)
        elif name == "calls.jsonl.record":
            scan.file(entry.path, Collection(_side_calls))
        elif scan.is_folder(entry):
            _find_subagents(scan, entry.path, transcript)


def identify(path: str, records: Iterator[Json]) -> Owner:
    """The file's name is the id: in old forks, records still carry their parent's."""
    name = os.path.basename(path).removesuffix(".jsonl")
    first: Json = next((record for record in islice(records, _HEAD_LINES) if string(record.get("cwd"))), {})
    if not name.startswith("agent-"):
        return Owner(name, first.get("cwd"))
    above, nested, _ = path.rpartition("/subagents/")
    root = os.path.basename(above) if nested else string(first.get("sessionId"))
    observed = {"relation": "subagent", "parents": [root] if root else []}
    return Owner(name.removeprefix("agent-"), first.get("cwd"), observed)


def _is_uuid(name: str) -> bool:
    return len(name) == 36 and name.count("-") == 4 and name[8] == "-"


def _side_calls(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    """The usage of model calls that no transcript has, such as a compaction's."""
    records, model = [], None
    for line in read_json_lines(path, _CALLS_LIMIT):
        call = mapping(line.get("attachment"))
        model, came = mapping(call.get("sent")).get("model", model), mapping(call.get("came"))
        if "usage" in came:
            name, time = came.get("requestId") or line.get("uuid"), line.get("timestamp")
            records.append({"id": name, "timestamp": time, "model": model, "usage": came["usage"]})
    yield Rows(Owner(os.path.basename(path.rpartition("/subagents/")[0])), "usage", records)


def _owner_of_meta(path: str, data: bytes) -> Owner:
    return Owner(os.path.basename(path).removeprefix("agent-").removesuffix(".meta.json"))


_TRANSCRIPT = Log("transcript", identify)
_META = Document("meta", _owner_of_meta)
_TITLE = Document("title", lambda path, data: Owner(path.split("/")[-2]))
_OUTPUT = Document("output", lambda path, data: Owner(path.split("/")[-3]), is_json=False)
