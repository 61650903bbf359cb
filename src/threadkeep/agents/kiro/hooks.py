"""What Kiro tells its hooks."""

import os

from threadkeep.agents.kiro.discovery import MESSAGES
from threadkeep.base.model import Json
from threadkeep.formats.scan import Scan


def event(fields: dict[str, Json]) -> dict[str, Json]:
    """Add the transcript. Kiro names none, and a session may be resumed away from its workspace."""
    scan, session = Scan("kiro", os.environ.get("HOME", ""), os.environ), str(fields.get("session_id"))
    for folder in scan.folders(".kiro", scan.variable("KIRO_HOME")):
        for workspace in scan.subfolders(f"{folder}/sessions"):
            if os.path.isfile(path := f"{workspace.path}/{os.path.basename(session)}/{MESSAGES}"):
                return fields | {"transcript_path": path}
    return fields
