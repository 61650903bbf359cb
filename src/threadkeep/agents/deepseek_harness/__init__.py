"""DeepSeek Harness: a folder for each session or sub-agent, with a compressed log of its events."""

from threadkeep.agents.deepseek_harness import discovery, reader
from threadkeep.base.model import Session
from threadkeep.formats.spec import Files, Host, Layout, Spec


def _resume(session: Session) -> list[str] | None:
    """The web app has no address for a session, and the headless profile refuses forks and presets."""
    if session.relation == "subagent":
        return None
    if session.agent or session.relation == "fork":
        return ["dsh", "web"]
    return ["dsh", "--profile", "headless", "--session-id", session.id, "-"]


SPEC = Spec(
    title="DeepSeek Harness",
    version=1,
    read=reader.read,
    layout=Layout(
        times=("time", "time0", "createdAt"),
        header_types=("session",),
        split_fields=("texts", "args"),
        fixed_fields=("parentSession", "origin", "surfaceOp", "agentPreset", "form"),
    ),
    files=Files(discovery.find, ("DSH_HOME",), place=discovery.place),
    host=Host(marker_variable="DSH_SHELL"),
    resume=_resume,
)
