"""Finding the files of Kimi Code and of Kimi CLI."""

from functools import partial

from threadkeep.agents.kimi_code import owners
from threadkeep.formats.agent_files import find_markdown
from threadkeep.formats.scan import Scan, Source
from threadkeep.formats.sources import Document, Log
from threadkeep.formats.unfolding import Unfolding

WIRE = "wire.jsonl"

_STATE = Log("state", owners.identify_state, False, Unfolding())
_OUTPUT = Document("output", owners.identify_output, is_json=False)
_OLD_WIRE = Log("transcript", owners.identify_old)
_OLD_CONTEXT = Log("context", owners.identify_state, holds_transcript=False)


def find(scan: Scan) -> None:
    folders = scan.folders(".kimi-code", scan.variable("KIMI_CODE_HOME"))
    folders += scan.folders(".kimi", scan.variable("KIMI_SHARE_DIR"))
    wire = Log("transcript", partial(owners.identify, folders))
    for folder in folders:
        find_markdown(scan, f"{folder}/plans", "plan")
        for project in scan.subfolders(f"{folder}/sessions"):
            for session in () if project.name.startswith(".") else scan.subfolders(project.path):
                if not scan.focus or scan.focus.covers(session.path):
                    _find_session(scan, session.path, wire)


def own_folder(scan: Scan) -> str:
    return scan.variable("KIMI_CODE_HOME") or f"{scan.home}/.kimi-code"


def place(path: str, scan: Scan) -> str | None:
    return scan.moved(path, r"sessions/wd_[^/]+/.+", "", own_folder(scan)) or scan.moved(
        path, r"sessions/[0-9a-f]{32}/.+", ".kimi", scan.variable("KIMI_SHARE_DIR")
    )


def files_of(session: str, found: list[Source]) -> list[Source]:
    """Those of the whole folder, for a sub-agent too."""
    return [source for source in found if f"/{owners.top_of(session)}/" in source.path]


def _find_session(scan: Scan, folder: str, wire: Log) -> None:
    for entry in scan.entries(folder):
        if entry.name == "state.json":
            scan.file(entry.path, _STATE)
        elif entry.name == "agents" and scan.is_folder(entry):
            for agent in scan.subfolders(entry.path):
                _find_agent(scan, agent.path, wire)
        elif entry.name in (WIRE, "context.jsonl"):
            scan.file(entry.path, _OLD_WIRE if entry.name == WIRE else _OLD_CONTEXT)
        elif entry.name == "subagents" and scan.is_folder(entry):
            for agent in scan.subfolders(entry.path):
                scan.file(f"{agent.path}/{WIRE}", _OLD_WIRE)


def _find_agent(scan: Scan, folder: str, wire: Log) -> None:
    for entry in scan.entries(folder):
        if entry.name == WIRE:
            scan.file(entry.path, wire)
        elif entry.name == "plans":
            find_markdown(scan, entry.path, "plan", owners.origin_of_plan)
        elif entry.name == "tasks" and scan.is_folder(entry):
            for task in scan.subfolders(entry.path):
                scan.file(f"{task.path}/output.log", _OUTPUT, [f"{task.path}.json"])
        elif entry.name == "tool-results" and scan.is_folder(entry):
            for result in scan.entries(entry.path):
                if result.name.endswith(".txt"):
                    scan.file(result.path, _OUTPUT)
