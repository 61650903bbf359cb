"""Roo Code: task folders, as Cline had them when Roo Code was forked from it."""

from threadkeep.agents.cline.tasks import reader
from threadkeep.agents.cline.tasks.discovery import PANEL, TASK
from threadkeep.agents.roo_code import discovery
from threadkeep.base.model import Session
from threadkeep.formats.spec import Files, Layout, Spec


def _resume(session: Session) -> list[str] | None:
    """The command line knows only its own tasks. The editor reopens the others."""
    is_own = f"/{discovery.COMMAND_LINE}/" in (session.path or "")
    return ["roo", "--session-id", session.id] if is_own else None


SPEC = Spec(
    title="Roo Code",
    version=1,
    read=reader.read,
    layout=Layout(said=(TASK, PANEL), times=("ts",), fixed_fields=("say", "ask", "workspace", "mode")),
    files=Files(discovery.find, of_session=discovery.files_of, place=discovery.place),
    resume=_resume,
)
