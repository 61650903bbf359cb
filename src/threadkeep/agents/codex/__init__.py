"""Codex: rollout files, of which one thread may have several, with titles kept apart from them."""

from threadkeep.agents.codex import discovery, reader
from threadkeep.formats.spec import Files, Host, Layout, Spec

SPEC = Spec(
    title="Codex",
    version=1,
    read=reader.read,
    layout=Layout(
        header_types=("session_meta",), fixed_fields=("encrypted_content",), folder_of=reader.folder_of
    ),
    files=Files(
        discovery.find,
        ("CODEX_HOME", "CODEX_SQLITE_HOME"),
        of_session=discovery.files_of,
        place=discovery.place,
    ),
    host=Host(
        marker_variable="CODEX_THREAD_ID",
        session_field="threadId",
        events={"start": "SessionStart", "prompt": "UserPromptSubmit"},
    ),
    resume=lambda session: ["codex", "resume", session.id],
)
