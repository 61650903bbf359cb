"""Kimi Code, and Kimi CLI before it: a folder for each session, with a log for each of its agents."""

from threadkeep.agents.kimi_code import discovery, hooks, reader
from threadkeep.base.model import Session
from threadkeep.formats.spec import Files, Host, Layout, Spec


def _resume(session: Session) -> list[str] | None:
    """Both programs look only among the sessions of their folder."""
    return None if session.relation == "subagent" or not session.cwd else ["kimi", "--session", session.id]


SPEC = Spec(
    title="Kimi Code",
    version=1,
    read=reader.read,
    layout=Layout(
        said=("transcript", "context", "output"), times=("time", "timestamp"), fixed_fields=("homedir",)
    ),
    files=Files(
        discovery.find,
        ("KIMI_CODE_HOME", "KIMI_SHARE_DIR"),
        of_session=discovery.files_of,
        place=discovery.place,
    ),
    host=Host(
        events={"start": "UserPromptSubmit", "prompt": "UserPromptSubmit"},
        event=hooks.event,
        reply=lambda event, text: text,
        last_summary=hooks.last_summary,
    ),
    resume=_resume,
    unmarked_forks=True,
)
