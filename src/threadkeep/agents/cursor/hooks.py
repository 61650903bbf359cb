"""What Cursor tells its hooks. It tells those of Claude Code, which it runs too, the same."""

from threadkeep.base.model import Json
from threadkeep.formats.failures import FailedCommand, failed
from threadkeep.formats.scan import Scan
from threadkeep.formats.values import string


def settings_path(scan: Scan) -> str:
    """No variable moves this file."""
    return f"{scan.home}/.cursor/hooks.json"


def event(fields: dict[str, Json]) -> dict[str, Json]:
    """A hook runs in the folder of its settings, and a tool's `cwd` is only that of its command."""
    roots = fields.get("workspace_roots")
    return fields | {
        "session_id": fields.get("conversation_id") or fields.get("session_id"),
        "cwd": (string(roots[0]) if isinstance(roots, list) and roots else None) or fields.get("cwd"),
    }


def failure(fields: dict[str, Json]) -> FailedCommand | None:
    """A timeout and a refusal are other types of failure."""
    is_error = fields.get("failure_type") == "error" and not fields.get("is_interrupt")
    is_shell = fields.get("tool_name") == "Shell"
    return failed(fields, fields.get("error_message")) if is_error and is_shell else None
