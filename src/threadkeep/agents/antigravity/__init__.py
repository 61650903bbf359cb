"""Google Antigravity, as an editor, an app and `agy`: a log of steps for each conversation."""

import os

from threadkeep.agents.antigravity import discovery, hooks, reader
from threadkeep.base.model import Session
from threadkeep.formats.spec import Files, Host, Layout, Spec


def _resume(session: Session) -> list[str] | None:
    """`agy` opens only its own conversations, and from their databases, which a log cannot bring back."""
    folder = (session.path or "").rpartition("/brain/")[0]
    stored = (f"{folder}/conversations/{session.id}.{ending}" for ending in ("db", "pb"))
    if session.relation == "subagent" or not folder.endswith("-cli") or not any(map(os.path.exists, stored)):
        return None
    return ["agy", "--conversation", session.id]


SPEC = Spec(
    title="Antigravity",
    version=1,
    read=reader.read,
    layout=Layout(times=("created_at",)),
    files=Files(discovery.find, place=discovery.place),
    host=Host(
        marker_variable="ANTIGRAVITY_AGENT",
        events=dict.fromkeys(("start", "prompt", "failure"), "PreInvocation"),
        event=hooks.event,
        reply=hooks.reply,
        failure=hooks.failure,
        last_summary=reader.last_summary,
    ),
    resume=_resume,
    start=("agy", "--prompt-interactive"),
)
