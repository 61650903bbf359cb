"""Cursor: the editor's one database, a database for each chat of the CLI, and transcripts of both."""

from threadkeep.agents.cursor import discovery, hooks, reader, speech
from threadkeep.base.model import Session
from threadkeep.formats.spec import Borrowing, Files, Host, Layout, Spec


def _resume(session: Session) -> list[str] | None:
    """The CLI finds a chat by its folder, and needs its database, which is not restored."""
    can_open = session.agent == "cli" and session.relation != "subagent" and session.cwd and session.on_disk
    return ["cursor-agent", "--resume", session.id] if can_open else None


SPEC = Spec(
    title="Cursor",
    version=1,
    read=reader.read,
    layout=Layout(
        said=("transcript", "bubble", "message"),
        times=("time",),
        time_of=speech.stated_time,
        fixed_fields=("surface",),
    ),
    files=Files(discovery.find, ("CURSOR_DATA_DIR", "CURSOR_CONFIG_DIR"), place=discovery.place),
    host=Host(
        marker_variable="CURSOR_AGENT",
        session_variable="CURSOR_CONVERSATION_ID",
        folder_variable="WORKSPACE_FOLDER_PATHS",  # The editor starts its servers in the home.
        co_author="cursoragent@cursor.com",
        events={"start": "sessionStart", "prompt": "beforeSubmitPrompt", "failure": "postToolUseFailure"},
        event=hooks.event,
        reply=lambda event, text: {"additional_context": text},
        borrows=Borrowing(lambda fields, env: "cursor_version" in fields, hooks.settings_path),
        failure=hooks.failure,
    ),
    resume=_resume,
    start=("cursor-agent",),
    unmarked_forks=True,
)
