"""Grok Build: a folder for each session or sub-agent, with a log of the updates that its screen was sent."""

from threadkeep.agents.grok_build import discovery, hooks, reader
from threadkeep.formats.spec import Borrowing, Files, Host, Layout, Spec

SPEC = Spec(
    title="Grok Build",
    version=1,
    read=reader.read,
    layout=Layout(
        said=("transcript", "compaction"),
        times=("params._meta.agentTimestampMs", "timestamp", "created_at"),
        split_fields=("output", "stdout", "stderr"),
        fixed_fields=("sessionUpdate", "method", "session_kind", "synthetic_reason", "variant"),
    ),
    files=Files(discovery.find, ("GROK_HOME",), place=discovery.place, retention=discovery.retention),
    host=Host(
        marker_variable="GROK_AGENT",
        session_variable="GROK_SESSION_ID",
        client_name="grok-shell",
        # It shows the model only what a hook says after a tool's call.
        events={"prompt": "PostToolUse", "failure": "PostToolUse"},
        event=hooks.event,
        borrows=Borrowing(hooks.is_caller, hooks.own_file),
        failure=hooks.failure,
        last_summary=hooks.last_compaction,
    ),
    resume=lambda session: None if session.relation == "subagent" else ["grok", "--resume", session.id],
    start=("grok",),
    totals_usage=True,
)
