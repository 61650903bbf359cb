"""What Vibe tells its hooks, and how it takes their answer."""

from threadkeep.base.model import Json
from threadkeep.formats.failures import FailedCommand, failed
from threadkeep.formats.values import mapping, string


def event(fields: dict[str, Json]) -> dict[str, Json]:
    """Its `transcript_path` is the store's folder, which a hook cannot read as lines."""
    return fields | {"transcript_path": None}


def reply(event: str, text: str) -> Json:
    return {"hook_specific_output": {"additional_context": text}}


def failure(event: dict[str, Json]) -> FailedCommand | None:
    """From `post_tool`, whose status is "success" for any command that ran."""
    returned = mapping(event.get("tool_output"))
    if (
        event.get("tool_name") != "file_system.bash"
        or not returned.get("returncode")
        or returned.get("timed_out")
    ):
        return None
    return failed(
        event, "\n".join(filter(None, (string(returned.get(name)) for name in ("stdout", "stderr"))))
    )
