"""Codex: rollout files, of which one thread may have several, with titles kept apart from them."""

from threadkeep.base.model import Session
from threadkeep.formats.spec import Files, Host, Layout, Spec, deferred


def _resume(session: Session) -> list[str] | None:
    """A sub-agent takes no prompts of its own, and an archived thread needs `codex unarchive` first."""
    if session.relation == "subagent" or "/archived_sessions/" in (session.path or ""):
        return None
    return ["codex", "resume", session.id]


SPEC = Spec(
    title="Codex",
    version=2,
    read=deferred(__name__, "reader.read"),
    layout=Layout(
        header_types=("session_meta",),
        fixed_fields=("encrypted_content",),
        folder_of=deferred(__name__, "reader.folder_of"),
    ),
    files=Files(
        deferred(__name__, "discovery.find"),
        ("CODEX_HOME", "CODEX_SQLITE_HOME"),
        of_session=deferred(__name__, "discovery.files_of"),
        place=deferred(__name__, "discovery.place"),
    ),
    host=Host(
        co_author="noreply@openai.com",
        marker_variable="CODEX_THREAD_ID",
        session_field="threadId",
        events={"start": "SessionStart", "prompt": "UserPromptSubmit", "failure": "PostToolUse"},
        failure=deferred(__name__, "hooks.failure"),
    ),
    start=("codex",),
    resume=_resume,
)
