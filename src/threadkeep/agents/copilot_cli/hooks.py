"""Copilot CLI's hooks. Under Claude Code's names for events, it sends nearly Claude Code's input."""

import os
from collections.abc import Mapping

from threadkeep.agents.copilot_cli.discovery import EVENTS, home_of
from threadkeep.agents.copilot_cli.tools import output_of
from threadkeep.base.model import Json
from threadkeep.formats.failures import FailedCommand, failed
from threadkeep.formats.scan import Scan
from threadkeep.formats.values import mapping, string

_INTERRUPTED = 130


def own_file(scan: Scan) -> str:
    return f"{home_of(scan)}/hooks/threadkeep.json"


def is_caller(fields: dict[str, Json], env: Mapping[str, str]) -> bool:
    """It runs a repository's Claude Code hooks. An agent that it started would name its own transcript."""
    transcript = string(fields.get("transcript_path")) or EVENTS
    is_its_input = {"hook_event_name", "timestamp"} <= fields.keys() and transcript.endswith(EVENTS)
    return "COPILOT_PROJECT_DIR" in env and is_its_input


def event(fields: dict[str, Json]) -> dict[str, Json]:
    """Only the event before a compaction names the transcript."""
    home = home_of(Scan("copilot-cli", os.environ.get("HOME", ""), os.environ))
    session = os.path.basename(string(fields.get("session_id")) or "")
    known: dict[str, Json] = {"transcript_path": f"{home}/session-state/{session}/{EVENTS}"}
    if prompt := string(fields.get("prompt")):
        return known | fields | {"prompt": prompt.removeprefix("[[PLAN]] ")}
    return known | fields


def reply(name: str, text: str) -> Json:
    return {"additionalContext": text}


def failure(fields: dict[str, Json]) -> FailedCommand | None:
    """From PostToolUse, which follows a command whatever its exit code."""
    output = output_of(string(mapping(fields.get("tool_result")).get("text_result_for_llm")) or "")
    if fields.get("tool_name") != "Bash" or output.exit_code in (None, 0, _INTERRUPTED):
        return None
    return failed(fields, output.text.strip())
