"""What Droid tells a hook. Its fields are Claude Code's."""

import os

from threadkeep.base.model import Json
from threadkeep.formats.values import string


def event(fields: dict[str, Json]) -> dict[str, Json]:
    earlier, path = string(fields.get("previous_session_id")), string(fields.get("transcript_path"))
    if fields.get("source") == "compact" and earlier:
        # It goes on in a new, empty session, so the brief must be of the one that was compacted.
        transcript = path and f"{os.path.dirname(path)}/{os.path.basename(earlier)}.jsonl"
        return fields | {"session_id": earlier, "transcript_path": transcript}
    if caller := string(fields.get("calling_session_id")):
        return fields | {"session_id": caller, "agent_id": fields.get("session_id")}
    return fields
