"""Gemini CLI: a change log for each session, and before that one JSON document."""

from threadkeep.agents.gemini_cli import discovery, reader
from threadkeep.formats.spec import Files, Host, Layout, Spec

SPEC = Spec(
    title="Gemini CLI",
    version=1,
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
        events={"start": "SessionStart", "prompt": "BeforeAgent"},
        last_summary=reader.last_summary,
    ),
    resume=lambda session: None if session.relation == "subagent" else ["gemini", "--resume", session.id],
)
