"""VS Code's hooks, with Claude Code's names and replies. It runs Copilot CLI's and Claude Code's too."""

from collections.abc import Mapping

from threadkeep.agents.copilot_vscode.tools import stated_exit_code
from threadkeep.base.model import Json
from threadkeep.formats.failures import FailedCommand, failed
from threadkeep.formats.scan import Scan
from threadkeep.formats.values import string

_INTERRUPTED = 130


def own_file(scan: Scan) -> str:
    """The editor looks there for a user's hooks, wherever Copilot CLI's folder was moved to."""
    return f"{scan.home}/.copilot/hooks/threadkeep-vscode.json"


def is_caller(fields: dict[str, Json], env: Mapping[str, str]) -> bool:
    transcript = (string(fields.get("transcript_path")) or "").replace("\\", "/").lower()
    return "/github.copilot-chat/transcripts/" in transcript


def event(fields: dict[str, Json]) -> dict[str, Json]:
    """Its transcript is a copy in another format, which is not the one that is kept."""
    return fields | {"transcript_path": None}


def failure(fields: dict[str, Json]) -> FailedCommand | None:
    output = string(fields.get("tool_response")) or ""
    if fields.get("tool_name") != "run_in_terminal" or stated_exit_code(output) in (None, 0, _INTERRUPTED):
        return None
    return failed(fields, output)
