"""What a hook's input says of a shell command that failed."""

from threadkeep.base.model import Json
from threadkeep.tuples import NamedTuple


class FailedCommand(NamedTuple):
    command: str
    output: str


def failed(event: dict[str, Json], output: Json) -> FailedCommand | None:
    """The event's command with this output, if both are text."""
    arguments = event.get("tool_input")
    command = arguments.get("command") if isinstance(arguments, dict) else None
    if isinstance(command, str) and command.strip() and isinstance(output, str) and output.strip():
        return FailedCommand(command, output)
    return None


def reported_failure(event: dict[str, Json]) -> FailedCommand | None:
    """From an event that only a failure sends, with the output as its `error`. Our plugins send these."""
    # An MCP tool may have an argument called `command` too.
    if event.get("is_interrupt") or event.get("tool_name", "Bash") not in ("Bash", "PowerShell"):
        return None
    return failed(event, event.get("error"))
