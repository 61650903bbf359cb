"""Cline: a folder of JSON documents for each session, and before version 4 task folders."""

from threadkeep.agents.cline import discovery, reader
from threadkeep.agents.cline.tasks.discovery import PANEL, TASK
from threadkeep.base.model import Session
from threadkeep.formats.spec import Files, Layout, Spec


def _resume(session: Session) -> list[str] | None:
    """Only the editor reopens a task folder."""
    is_session = (session.path or "").endswith(discovery.MESSAGES_ENDING) and session.relation != "subagent"
    return ["cline", "--id", session.id] if is_session else None


SPEC = Spec(
    title="Cline",
    version=1,
    read=reader.read,
    layout=Layout(
        said=(discovery.MESSAGES, discovery.COMPACTION, TASK, PANEL),
        times=("ts", "metadata.generatedAt"),
        fixed_fields=("say", "ask", "workspace_root", "messages_path", "compaction_path", "source", "agent"),
    ),
    files=Files(
        discovery.find,
        ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR"),
        of_session=discovery.files_of,
        place=discovery.place,
    ),
    resume=_resume,
    start=("cline", "--tui"),
)
