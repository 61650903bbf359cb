"""Qwen Code: one JSON-lines file for each session or sub-agent, whose messages have Gemini's parts."""

from threadkeep.agents.qwen_code import discovery, hooks, reader
from threadkeep.base.model import Session
from threadkeep.formats.spec import Files, Host, Layout, Spec


def _resume(session: Session) -> list[str] | None:
    """Qwen Code looks only among the sessions of its folder, and not among those that it has archived."""
    if session.relation == "subagent" or not session.cwd or "/chats/archive/" in (session.path or ""):
        return None
    return ["qwen", "--resume", session.id]


SPEC = Spec(
    title="Qwen Code",
    version=1,
    read=reader.read,
    layout=Layout(
        said=("transcript", "output"),
        fixed_fields=("provenance", "event.name", "event.timestamp", "gitBranch"),
        folder_of=lambda record: record.get("cwd"),
    ),
    files=Files(discovery.find, ("QWEN_HOME", "QWEN_RUNTIME_DIR"), place=discovery.place),
    host=Host(
        marker_variable="QWEN_CODE",
        session_variable="QWEN_CODE_SESSION_ID",
        follow_session=discovery.follow_session,
        client_name="qwen-cli",
        co_author="qwen-coder@alibabacloud.com",
        events={"start": "SessionStart", "prompt": "UserPromptSubmit", "failure": "PostToolUseFailure"},
        event=hooks.event,
        failure=hooks.failure,
    ),
    resume=_resume,
    start=("qwen", "--prompt-interactive"),
)
