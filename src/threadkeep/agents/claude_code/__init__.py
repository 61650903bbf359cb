"""Claude Code: one JSON-lines file for each session or sub-agent, with side files beside it."""

from threadkeep.agents.claude_code import discovery, reader
from threadkeep.formats.spec import Files, Host, Layout, Spec

SPEC = Spec(
    title="Claude Code",
    version=2,
    read=reader.read,
    layout=Layout(said=("transcript", "output"), folder_of=lambda record: record.get("cwd")),
    fields=reader.FIELDS,
    files=Files(discovery.find, ("CLAUDE_CONFIG_DIR",), place=discovery.place, retention=discovery.retention),
    host=Host(
        marker_variable="CLAUDECODE",
        session_variable="CLAUDE_CODE_SESSION_ID",
        follow_session=discovery.follow_session,
        folder_variable="CLAUDE_PROJECT_DIR",
        co_author="noreply@anthropic.com",
        events={"start": "SessionStart", "prompt": "UserPromptSubmit", "failure": "PostToolUseFailure"},
    ),
    start=("claude",),
    resume=lambda session: None if session.relation == "subagent" else ["claude", "--resume", session.id],
    unmarked_forks=True,
)
