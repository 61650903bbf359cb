"""Mistral Vibe: a store of snapshots for each session, and before 2.25 a log of chat messages."""

from collections.abc import Iterator

from threadkeep.agents.mistral_vibe import discovery, entries, hooks, messages
from threadkeep.base.model import Json, Session
from threadkeep.formats.items import Item
from threadkeep.formats.spec import Files, Host, Layout, Spec
from threadkeep.formats.summary import Summary

_READERS = {
    "transcript": messages.read_message,
    "meta": messages.read_meta,
    "entry": entries.read_entry,
    "session": entries.read_session,
}


def _read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    return _READERS[kind](record, session)


def _resume(session: Session) -> list[str] | None:
    """Without its `meta.json`, a session has no folder, and Vibe does not know it."""
    return None if session.relation == "subagent" or not session.cwd else ["vibe", "--resume", session.id]


SPEC = Spec(
    title="Mistral Vibe",
    version=1,
    read=_read,
    layout=Layout(said=("transcript", "entry"), times=("createdAt",), fixed_fields=("working_directory",)),
    files=Files(discovery.find, ("VIBE_HOME",), of_session=discovery.files_of, place=discovery.place),
    host=Host(events={"failure": "post_tool"}, event=hooks.event, reply=hooks.reply, failure=hooks.failure),
    resume=_resume,
    start=("vibe",),
    totals_usage=True,
)
