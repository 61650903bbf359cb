"""The input of Qwen Code's hooks, where it differs from Claude Code's."""

from threadkeep.agents.qwen_code.speech import words_of
from threadkeep.agents.qwen_code.tools import SHELL, shell_output
from threadkeep.base.model import Json
from threadkeep.formats.failures import FailedCommand, failed
from threadkeep.formats.values import string


def event(fields: dict[str, Json]) -> dict[str, Json]:
    """A `prompt` may be a skill's text or have files attached. A chat is confined as its session is."""
    prompt = string(fields.get("submitted_prompt")) or words_of(string(fields.get("prompt")))
    if fields.get("source_type") == "channel":
        fields = fields | {"channel": fields.get("source_id") or "channel", "peer": fields.get("session_id")}
    return fields | {"prompt": prompt}


def failure(fields: dict[str, Json]) -> FailedCommand | None:
    """A command that was cancelled, or timed out, has no exit code."""
    output, code = shell_output(string(fields.get("error")) or "")
    is_failure = fields.get("tool_name") == SHELL and code and not fields.get("is_interrupt")
    return failed(fields, output) if is_failure else None
