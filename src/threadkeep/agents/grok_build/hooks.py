"""What Grok Build tells a hook: its own, or one that was set up for Claude Code or Cursor."""

from collections.abc import Iterator, Mapping

from threadkeep.base.model import Json
from threadkeep.formats.failures import FailedCommand, failed
from threadkeep.formats.scan import Scan
from threadkeep.formats.values import first_object, mapping, string


def own_file(scan: Scan) -> str:
    return f"{scan.variable('GROK_HOME') or f'{scan.home}/.grok'}/hooks/threadkeep.json"


def is_caller(fields: dict[str, Json], env: Mapping[str, str]) -> bool:
    """An agent that Grok started inherits the variable, but does not send that session's id."""
    return "hookEventName" in fields and fields.get("sessionId") == env.get("GROK_SESSION_ID", "")


def event(fields: dict[str, Json]) -> dict[str, Json]:
    session, child = fields.get("sessionId"), fields.get("subagentId")
    return {
        "session_id": session,
        "agent_id": child if child != session else None,  # A sub-agent's later events are its own.
        "cwd": fields.get("cwd"),
        "transcript_path": fields.get("transcriptPath"),
        # The model would hear neither a start text nor a hint at a prompt, so none is worked out.
        "source": "resume",
        "tool_input": fields.get("toolInput"),
        "tool_response": fields.get("toolResult"),
    }


def failure(fields: dict[str, Json]) -> FailedCommand | None:
    result = mapping(fields.get("tool_response"))
    if result.get("type") != "Bash" or not result.get("exit_code") or result.get("signal"):
        return None
    return failed(fields, (string(result.get("output_for_prompt")) or "").partition("\n")[2])


def last_compaction(lines: Iterator[bytes]) -> str | None:
    marked = (first_object([line]) for line in lines if b'"compaction_checkpoint"' in line)
    names = (mapping(mapping(record.get("params")).get("update")).get("checkpoint_id") for record in marked)
    return next(reversed(list(filter(string, names))), None)
