"""Antigravity's hooks. Only the one before each model call reaches the model, so all of ours run then."""

import os
from contextlib import suppress

from threadkeep.agents.antigravity.speech import prompt_in
from threadkeep.agents.antigravity.tools import calls_in, outcome_of
from threadkeep.base.model import Json
from threadkeep.formats.failures import FailedCommand, failed
from threadkeep.formats.items import SHAPE_ERRORS
from threadkeep.formats.values import count, objects, string
from threadkeep.fs.private import open_regular

_TAIL = 1 << 20
_FIRST_TURN_STEPS = 3  # A prompt, and the context that the harness adds to it.
_INTERRUPTED = 130


def event(fields: dict[str, Json]) -> dict[str, Json]:
    """Calls are numbered anew for each prompt. Those after the first bring no prompt, and start no sync."""
    folders = fields.get("workspacePaths")
    ours = fields | {
        "session_id": fields.get("conversationId"),
        "cwd": folders[0] if isinstance(folders, list) and folders else None,
        "source": "resume",
    }
    if fields.get("invocationNum"):
        return ours
    is_new = count(fields.get("initialNumSteps")) <= _FIRST_TURN_STEPS
    prompts = (step.get("content") for step in _latest_steps(fields) if step.get("type") == "USER_INPUT")
    prompt = string(fields.get("lastUserInput")) or string(next(prompts, None)) or ""
    return ours | {
        "source": "startup" if is_new else "resume",
        "transcript_path": fields.get("transcriptPath"),
        "prompt": prompt_in(prompt)[0],
    }


def reply(name: str, text: str) -> Json:
    return {"injectSteps": [{"ephemeralMessage": text}]}


def failure(fields: dict[str, Json]) -> FailedCommand | None:
    """A command of the last reply that failed. No event has its output, so that comes from the log."""
    steps = _latest_steps(fields) if fields.get("invocationNum") else []
    with suppress(*SHAPE_ERRORS, StopIteration):
        asking = next(step for step in steps if step.get("type") == "PLANNER_RESPONSE")
        results = {step.get("step_index"): step.get("content") for step in reversed(steps)}
        for number, (name, arguments) in enumerate(calls_in(asking), start=asking["step_index"] + 1):
            output, code = outcome_of(results.get(number) or "")
            if name == "run_command" and code not in (None, 0, _INTERRUPTED):
                return failed({"tool_input": arguments}, output)
    return None


def _latest_steps(fields: dict[str, Json]) -> list[dict[str, Json]]:
    """The end of the log, the last line first."""
    with suppress(OSError, ValueError), open_regular(string(fields.get("transcriptPath")) or "") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL, 0))
        return list(objects(reversed(file.read().split(b"\n"))))
    return []
