"""Kilo Code: OpenCode's database since version 7, and before that Roo Code's task folders."""

from threadkeep.agents import opencode
from threadkeep.agents.cline.tasks.discovery import CONVERSATION, PANEL, TASK
from threadkeep.agents.kilo_code import discovery, reader
from threadkeep.base.model import Session
from threadkeep.formats.spec import Files, Host, Layout, Spec

_ROWS = opencode.SPEC.layout


def _resume(session: Session) -> list[str] | None:
    """A task folder must first be imported, which the extension offers."""
    return None if (session.path or "").endswith(CONVERSATION) else ["kilo", "-s", session.id]


SPEC = Spec(
    title="Kilo Code",
    version=1,
    read=reader.read,
    layout=Layout(
        said=(*_ROWS.said, TASK, PANEL),
        times=(*_ROWS.times, "ts"),
        fixed_fields=(*_ROWS.fixed_fields, "say", "ask", "workspace", "mode", "slug"),
    ),
    files=Files(discovery.find, ("XDG_DATA_HOME",), other_variables=("KILO_DB",), place=discovery.place),
    host=Host(marker_variable="KILO"),
    resume=_resume,
    start=("kilo", "--prompt"),
    unmarked_forks=True,
)
