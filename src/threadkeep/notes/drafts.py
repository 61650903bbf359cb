"""The bytes of a new or changed note. Nothing here writes to the disk."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from threadkeep.base.errors import BadRequest
from threadkeep.base.masking import Masker
from threadkeep.base.model import Json
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.remotes import remote_of
from threadkeep.notes import front_matter
from threadkeep.notes.markdown import first_line
from threadkeep.notes.note import NO_FRONT_MATTER, Note, parse_note
from threadkeep.notes.paths import Conversation
from threadkeep.tuples import NamedTuple

DEFAULT_TYPE = "Note"

_TITLE_LENGTH = 80
_LINE_LIMIT = 1000


def checked_body(body: str) -> str:
    if not body.strip():
        raise BadRequest("The note is empty", "Give it some text")
    return "\n" + front_matter.with_newlines(well_formed(body)).strip("\n") + "\n"


def title_from(body: str, masker: Masker) -> str:
    return first_line(well_formed(body), _TITLE_LENGTH, masker) or "Note"


def described(title: str | None, description: str | None, tags: Iterable[str] | None) -> dict[str, Json]:
    """The keys for whatever was given. An empty value removes its key."""
    fields: dict[str, Json] = {}
    for name, text in (("title", title), ("description", description)):
        if text is not None:
            fields[name] = _line(name, text) or None
    if tags is not None:
        given = [tags] if isinstance(tags, str) else tags
        fields["tags"] = list(dict.fromkeys(filter(None, (_line("tag", tag) for tag in given)))) or None
    return fields


def owned(project: str | None, conversation: Conversation | None) -> dict[str, Json]:
    if conversation is None:
        folder = project and well_formed(project)
        return {"project": folder, "project_remote": remote_of(project), "conversation": None}
    parts = zip(("client", "channel", "peer"), conversation, strict=True)
    return {
        "project": None,
        "project_remote": None,
        "conversation": {name: part for name, part in parts if part is not None},
    }


def marks(pinned: bool | None, retire: bool) -> dict[str, Json]:
    """The keys that pin, unpin or retire a note."""
    pin = {} if pinned is None else {"pinned": pinned or None}
    return pin | ({"status": "deprecated"} if retire else {})


def stamped(session: str | None, key: str = "session") -> dict[str, Json]:
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    origin = {key: well_formed(session)} if session else {}
    return {"generated": {"by": "process:threadkeep", "at": now}, **origin}


def new(fields: Mapping[str, Json], body: str) -> bytes:
    try:
        return front_matter.join(front_matter.updated("", fields), body)
    except front_matter.BadFrontMatter as error:
        raise BadRequest(f"The note's front matter cannot be used: {error}", "Give fewer tags") from error


def revised(note: Note, data: bytes, changes: Mapping[str, Json], body: str | None = None) -> bytes:
    """`data` with some keys changed, and perhaps its body."""
    head, old_body = front_matter.split(front_matter.clean_text(data))
    remedy = "Correct the file by hand, or supersede the note"
    if note.fault not in (None, NO_FRONT_MATTER):
        raise BadRequest(f"Cannot change {note.path}. {note.fault}", remedy)
    changes = {**({} if note.type else {"type": DEFAULT_TYPE}), **changes}
    if isinstance(changes.get("generated"), dict):
        if isinstance(earlier := note.fields.get("generated"), dict):
            changes["generated"] = earlier | changes["generated"]
        if "timestamp" in note.fields and "timestamp" not in changes:  # For readers of version 0.1.
            changes["timestamp"] = changes["generated"]["at"]
    try:
        return front_matter.join(front_matter.updated(head or "", changes), body or old_body)
    except front_matter.BadFrontMatter as error:
        raise BadRequest(f"Cannot change the front matter of {note.path}: {error}", remedy) from error


class Draft(NamedTuple):
    """A note that is about to be saved. Its `body` is from `checked_body`."""

    body: str
    title: str | None = None
    description: str | None = None
    tags: Iterable[str] = ()
    type: str = DEFAULT_TYPE
    project: str | None = None
    conversation: Conversation | None = None
    session: str | None = None
    pinned: bool = False

    def fields(self, masker: Masker) -> dict[str, Json]:
        about = described(self.title or "", self.description, self.tags)
        about["title"] = about["title"] or title_from(self.body, masker)
        origin = owned(self.project, self.conversation) | stamped(self.session)
        return {"type": self.type.strip() or DEFAULT_TYPE, **about, **origin}


class NoteEdit(NamedTuple):
    """The parts of a note to change."""

    body: str | None
    fields: dict[str, Json]
    session: str | None

    @classmethod
    def of(
        cls,
        body: str | None,
        title: str | None,
        description: str | None,
        tags: Iterable[str] | None,
        session: str | None,
    ) -> "NoteEdit":
        fields = described(title, description, tags)
        if body is None and not fields:
            raise BadRequest("The edit changes nothing", "Give a new text, title, description or tags")
        return cls(None if body is None else checked_body(body), fields, session)

    def applied(self, note: Note, data: bytes, masker: Masker) -> bytes:
        fields = dict(self.fields)
        if self.body and note.title == title_from(note.body, masker):
            fields.setdefault("title", title_from(self.body, masker))  # It would repeat the old text.
        return revised(note, data, fields | stamped(self.session, "edited_in"), self.body)


def adopted(path: str, data: bytes, origin: Mapping[str, Json], masker: Masker) -> bytes:
    """An agent's own file as a note. It keeps its keys, but cannot choose its owner or retire others."""
    note = parse_note(path, data, 0, "")
    title = {"title": title_from(note.body, masker)}
    if not note.fault:
        with suppress(BadRequest):
            return revised(
                note, data, {**({} if "title" in note.fields else title), **origin, "supersedes": None}
            )
    return new({"type": DEFAULT_TYPE, **title, **origin}, "\n" + front_matter.clean_text(data))


def _line(name: str, text: str) -> str:
    if len(text) > _LINE_LIMIT:
        raise BadRequest(
            f"The {name} is over {_LINE_LIMIT:,} characters", "Move the rest into the note's text"
        )
    return " ".join(well_formed(text).split())
