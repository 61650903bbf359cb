"""Telling failure from success in Codex's PostToolUse, which gives a command's output and no exit code."""

import os
import re
from contextlib import suppress

from threadkeep.agents.codex.outputs import unwrapped
from threadkeep.base.model import Json
from threadkeep.formats import shell
from threadkeep.formats.failures import FailedCommand, failed
from threadkeep.formats.values import mapping, objects, string
from threadkeep.fs.private import open_regular

_TAIL = 4 << 20  # A command's record holds at most 1 MiB of its output, escaped.
_INTERRUPTED = (130, -1)
_ERROR = r"(?im)^\W*(?:\w*error|fatal|fail(?:ed)?|panic|traceback)\b|: (?:error\b|command not found)"


def failure(event: dict[str, Json]) -> FailedCommand | None:
    if event.get("tool_name") != "Bash":
        return None
    response = event.get("tool_response")
    output = unwrapped(response if isinstance(response, str) else "")
    text = response if output.exit_code is None else output.text
    if output.process or not (found := failed(event, text)):
        return None
    code = _recorded_exit_code(event) if output.exit_code is None else output.exit_code
    if code is None:
        # With no record, as under `--ephemeral`, the output must speak for itself.
        return found if re.search(_ERROR, found.output) and not any(shell.reads(found.command)) else None
    return None if code == 0 or code in _INTERRUPTED else found


def _recorded_exit_code(event: dict[str, Json]) -> Json:
    """The command's end is in the rollout by the time that the hook runs."""
    path, call = string(event.get("transcript_path")), string(event.get("tool_use_id"))
    if not path or not call:
        return None
    with suppress(OSError, ValueError), open_regular(path) as file:
        size = file.seek(0, os.SEEK_END)
        # The record is nearly always the last, so a short look comes first.
        for length in (1 << 16, _TAIL):
            file.seek(max(0, size - length))
            lines = (line for line in reversed(file.read(length).split(b"\n")) if call.encode() in line)
            for record in objects(lines):
                payload = mapping(record.get("payload"))
                item = mapping(payload.get("item")) or payload
                if call in (item.get("id"), item.get("call_id")) and "exit_code" in item:
                    return item["exit_code"]
    return None
