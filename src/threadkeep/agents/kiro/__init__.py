"""Kiro: the logs and the database of its CLI, and the session folders that its editor and CLI 3 share."""

from collections.abc import Iterator

from threadkeep.agents.kiro import cli_log, conversations, discovery, events, hooks
from threadkeep.base.model import Json, Session
from threadkeep.formats.items import Began, Item, Title
from threadkeep.formats.spec import Files, Host, Layout, Spec
from threadkeep.formats.summary import Summary
from threadkeep.formats.unfolding import fields_of
from threadkeep.formats.values import timestamp

_UNTITLED = "New Session"


def _read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "session":
        return _read_description(fields_of(record) or {})
    if kind == "conversation":
        return conversations.read(record, session)
    return cli_log.read(record, session) if "kind" in record else events.read(record, session)


def _read_description(fields: dict[str, Json]) -> Iterator[Item]:
    if created := timestamp(fields.get("created_at") or fields.get("createdAt")):
        yield Began(created, is_creation=True, lists=False)
    if fields.get("title") != _UNTITLED:
        changed = timestamp(fields.get("updated_at") or fields.get("lastModifiedAt"))
        yield Title(fields.get("title"), time=changed or 0)


def _resume(session: Session) -> list[str] | None:
    """Amazon Q, from which the CLI descends, cannot be told which conversation to open."""
    path = session.path or ""
    if session.relation == "subagent" or path.endswith(f"/amazon-q/{discovery.DATABASE}"):
        return None
    engine = ["--v3"] if path.endswith(f"/{discovery.MESSAGES}") else []
    return ["kiro-cli", "chat", *engine, "--resume-id", session.id]


SPEC = Spec(
    title="Kiro",
    version=1,
    read=_read,
    layout=Layout(
        said=("transcript", "conversation", "session"),
        times=(
            "timestamp",
            "data.meta.timestamp",
            "end_timestamp",
            "user.timestamp",
            "request_metadata.stream_end_timestamp_ms",
        ),
        fixed_fields=("end_timestamp", "exit_status"),
    ),
    files=Files(discovery.find, ("KIRO_HOME", "XDG_DATA_HOME"), place=discovery.place),
    host=Host(
        marker_variable="KIRO_SESSION_ID",
        events={"start": "SessionStart", "prompt": "UserPromptSubmit"},
        event=hooks.event,
        reply=lambda event, text: text,
        last_summary=events.last_summary,
    ),
    resume=_resume,
    start=("kiro-cli", "chat"),
)
