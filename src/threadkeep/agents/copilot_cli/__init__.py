"""GitHub Copilot CLI: a log of events for each session, which holds its sub-agents' events too."""

from threadkeep.agents.copilot_cli import discovery, hooks, reader
from threadkeep.base.model import Session
from threadkeep.formats.spec import Borrowing, Files, Host, Layout, Spec


def _resume(session: Session) -> list[str] | None:
    return None if session.relation == "subagent" else ["copilot", f"--resume={session.id}"]


SPEC = Spec(
    title="Copilot CLI",
    version=1,
    read=reader.read,
    layout=Layout(
        # Until a session is named, its workspace file quotes its first prompt.
        said=("transcript", "workspace"),
        header_types=("session.start",),
        fixed_fields=("encryptedContent", "reasoningOpaque", "toolName"),
        folder_of=reader.folder_of,
    ),
    files=Files(discovery.find, (discovery.HOME_VARIABLE,), place=discovery.place),
    host=Host(
        marker_variable="COPILOT_CLI",
        session_variable="COPILOT_AGENT_SESSION_ID",
        co_author="223556219+Copilot@users.noreply.github.com",
        events={"start": "SessionStart", "prompt": "UserPromptSubmit", "failure": "PostToolUse"},
        event=hooks.event,
        reply=hooks.reply,
        borrows=Borrowing(hooks.is_caller, hooks.own_file),
        failure=hooks.failure,
        last_summary=reader.last_summary,
    ),
    resume=_resume,
    start=("copilot", "--interactive"),
)
