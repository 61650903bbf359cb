"""Goose, in the terminal and on the desktop: one SQLite database, and before that a file for each session."""

from threadkeep.agents.goose import discovery, reader
from threadkeep.formats.spec import Files, Host, Layout, Spec

SPEC = Spec(
    title="Goose",
    version=1,
    read=reader.read,
    layout=Layout(said=("message",), times=("created",), fixed_fields=("working_dir", "audience")),
    files=Files(
        discovery.find, ("GOOSE_PATH_ROOT", "XDG_DATA_HOME"), of_session=lambda session, found: found
    ),
    host=Host(session_field="agent-session-id"),
    resume=lambda session: ["goose", "session", "--resume", "--session-id", session.key or session.id],
    start=("goose", "run", "--interactive", "--text"),
    unmarked_forks=True,
)
