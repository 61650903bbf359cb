"""Crush: one SQLite database in each project, and a list of the projects."""

import os

from threadkeep.agents.crush import discovery, reader
from threadkeep.base.model import Session
from threadkeep.formats.spec import Files, Host, Layout, Spec
from threadkeep.fs.paths import native


def _resume(session: Session) -> list[str] | None:
    if not session.path or session.relation == "subagent":
        return None
    folder = os.path.dirname(session.path)
    moved = [] if folder == f"{native(session.cwd or '')}/.crush" else ["--data-dir", folder]
    return ["crush", *moved, "--session", session.id]


SPEC = Spec(
    title="Crush",
    version=1,
    read=reader.read,
    layout=Layout(said=("message",), times=("created_at",), fixed_fields=("MIMEType", "working_directory")),
    files=Files(
        discovery.find, ("CRUSH_GLOBAL_DATA", "XDG_DATA_HOME"), of_session=lambda session, found: found
    ),
    host=Host(marker_variable="CRUSH", co_author="crush@charm.land"),
    resume=_resume,
)
