"""Claude Code: one JSON-lines file for each session or sub-agent, with side files beside it."""

from threadkeep.formats.spec import Files, Host, Layout, Spec, deferred

# Half of a transcript is `toolUseResult`, which repeats whole files.
_FIELDS = {
    **dict.fromkeys((
        "aiTitle", "attachment", "content", "customTitle", "cwd", "data", "forkedFrom", "gitBranch",
        "isCompactSummary", "isMeta", "isSidechain", "leafUuid", "message", "operation", "origin",
        "parentToolUseID", "planContent", "requestSessionId", "sessionId", "subtype", "summary", "timestamp",
        "type", "uuid",
    )),
    "toolUseResult": dict.fromkeys(("agentId", "annotations", "answers")),
}  # fmt: skip

SPEC = Spec(
    title="Claude Code",
    version=2,
    read=deferred(__name__, "reader.read"),
    layout=Layout(said=("transcript", "output"), folder_of=lambda record: record.get("cwd")),
    fields=_FIELDS,
    files=Files(
        deferred(__name__, "discovery.find"),
        ("CLAUDE_CONFIG_DIR",),
        place=deferred(__name__, "discovery.place"),
        retention=deferred(__name__, "discovery.retention"),
    ),
    host=Host(
        marker_variable="CLAUDECODE",
        session_variable="CLAUDE_CODE_SESSION_ID",
        follow_session=deferred(__name__, "discovery.follow_session"),
        folder_variable="CLAUDE_PROJECT_DIR",
        co_author="noreply@anthropic.com",
        events={"start": "SessionStart", "prompt": "UserPromptSubmit", "failure": "PostToolUseFailure"},
    ),
    start=("claude",),
    resume=lambda session: None if session.relation == "subagent" else ["claude", "--resume", session.id],
    unmarked_forks=True,
)
