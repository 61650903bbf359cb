"""Messages and notes in the shapes that searching and reading return, here and on the hub."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from threadkeep.base.model import (
    AGENT_FILE,
    Hit,
    Message,
    Role,
    Session,
    SessionKey,
    Transcript,
    blank_session,
)

if TYPE_CHECKING:
    from threadkeep.notes.note import Note

NOTE = "note"  # The kind of a note's hit, and the client of a note that is read as a session.


def message_hit(kind: str, ref: str, role: Role, time: datetime, lineage: Sequence[Session]) -> Hit:
    """A hit without snippet and score. `lineage` is its session, and then those that it descends from."""
    session = lineage[0]
    roots = (above.id for above in lineage if above.depth == 0)
    return Hit(
        kind=kind,
        ref=ref,
        session=session.id,
        client=session.client,
        project=session.project,
        role=role,
        time=time,
        snippet="",
        score=0.0,
        title=session.title,
        root=next(roots, session.parent) if session.depth and session.channel != AGENT_FILE else None,
        author=session.author,
        machine=session.machine,
        repository=session.repository,
    )


def note_hit(note: "Note", ref: str, session: Session, is_current: bool) -> Hit:
    """A hit without snippet and score. `session` is from `note_session`."""
    client, _, written_in = (note.session or "").rpartition(":")
    title = session.title if is_current else f"{session.title} (superseded)"
    hit = message_hit(NOTE, ref, _role_of(note), session.updated, [session])
    return hit._replace(session=written_in, client=client, title=title)


def note_session(note: "Note", title: str, project: str | None, time: datetime, path: str | None) -> Session:
    """A note as a session of one message, so that whatever reads a hit can read a note."""
    _, channel, peer = note.conversation or ("", None, None)
    return blank_session(SessionKey(NOTE, note.path), 0, 0, path)._replace(
        title=title,
        cwd=project,
        project=project,
        started=time,
        updated=time,
        messages=1,
        channel=channel,
        peer=peer,
    )


def note_transcript(note: "Note", ref: str, session: Session, body: str) -> Transcript:
    label = f"note, version {note.version}"
    message = Message(ref=ref, role=_role_of(note), label=label, time=session.updated, text=body)
    return Transcript(session=session, messages=[message], offset=0, resume=None)


def _role_of(note: "Note") -> Role:
    return "assistant" if note.session else "user"
