"""oh-my-pi (omp): a fork of pi, with profiles, and with sub-agents in a folder beside each transcript."""

import re

from threadkeep.agents.oh_my_pi import discovery, reader
from threadkeep.agents.pi import dialect
from threadkeep.base.model import Session
from threadkeep.formats.spec import Files, Host, Spec


def _resume(session: Session) -> list[str] | None:
    """omp finds an id only in a project's folder under `sessions`."""
    if not session.path or session.relation == "subagent":
        return None
    usual = re.search(r"(?:/profiles/([^/]+)(?:/agent)?)?/sessions/[^/]+/[^/]+$", session.path)
    profile = ["--profile", usual[1]] if usual and usual[1] else []
    return ["omp", *profile, "--resume", session.id if usual else session.path]


SPEC = Spec(
    title="oh-my-pi",
    version=1,
    read=reader.read,
    layout=dialect.LAYOUT._replace(header_types=("session", "title"), fixed_fields=("api", "attribution")),
    files=Files(
        discovery.find,
        ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "XDG_DATA_HOME", "XDG_STATE_HOME"),
        ("PI_CONFIG_DIR",),
        of_session=discovery.files_of,
        place=discovery.place,
    ),
    host=Host(marker_variable="OMPCODE"),
    resume=_resume,
    start=("omp",),
)
