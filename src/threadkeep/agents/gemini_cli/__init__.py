"""Gemini CLI: a change log for each session, and before that one JSON document."""

from threadkeep.agents.gemini_cli import discovery, reader, tools
from threadkeep.base.model import Session
from threadkeep.formats.spec import Files, Host, Layout, Spec


def _resume(session: Session) -> list[str] | None:
    """Gemini CLI looks only among the sessions of its folder, and those of the sandbox only when in it."""
    if session.relation == "subagent" or not session.cwd:
        return None
    is_sandboxed = f"/{discovery.SANDBOXED}/" in (session.path or "")
    return ["gemini", *(["--sandbox"] if is_sandboxed else []), "--resume", session.id]


SPEC = Spec(
    title="Gemini CLI",
    version=2,
    read=reader.read,
    layout=Layout(
        said=("transcript", "document", "output"), messages="messages", fixed_fields=("lastUpdated",)
    ),
    files=Files(
        discovery.find,
        ("GEMINI_CLI_HOME",),
        of_session=discovery.files_of,
        place=discovery.place,
        retention=discovery.retention,
    ),
    host=Host(
        marker_variable="GEMINI_CLI",
        events={"start": "SessionStart", "prompt": "BeforeAgent", "failure": "AfterTool"},
        failure=tools.failure,
        last_summary=reader.last_summary,
    ),
    start=("gemini", "--prompt-interactive"),
    resume=_resume,
)
