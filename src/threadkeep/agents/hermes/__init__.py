"""Hermes Agent: one SQLite database for each profile. It may be a gateway that talks to many people."""

from threadkeep.agents.hermes import discovery, reader
from threadkeep.base.model import Session
from threadkeep.formats.spec import Files, Host, Layout, Spec


def _resume(session: Session) -> list[str]:
    profile = ["--profile", session.agent] if session.agent else []
    return ["hermes", *profile, "--resume", session.id]


SPEC = Spec(
    title="Hermes",
    version=2,
    read=reader.read,
    layout=Layout(said=("message",)),
    files=Files(discovery.find, ("HERMES_HOME",)),
    host=Host(is_gateway=True, is_summary=reader.is_summary),
    resume=_resume,
    totals_usage=True,
)
