"""When two notes are the same, and which note a title names. A hub goes by the same rules."""

from collections.abc import Iterable, Sequence

from threadkeep.base.errors import AmbiguousName, NotFound
from threadkeep.base.model import NOTE_PREFIX, Json
from threadkeep.notes.note import Note
from threadkeep.notes.paths import Conversation
from threadkeep.tuples import NamedTuple

# A shorter text, such as "8081" or "Yes", means something only with its title.
_SHORTEST_STATEMENT = 16
_CANDIDATES_LISTED = 10


class Saved(NamedTuple):
    """What came of saving a text. `namesakes` are its owner's other current notes with that title."""

    note: Note
    is_new: bool
    superseded: Sequence[Note]
    namesakes: Sequence[Note]


def plain_title(title: str) -> str:
    return " ".join(_composed(title).casefold().split())


def plain_text(body: str) -> str:
    """A text without the spaces at the ends of its lines. Indentation and case may matter, so they stay."""
    return "\n".join(line.rstrip() for line in _composed(body).strip().split("\n"))


def has_owner(note: Note, project: str | None, conversation: Conversation | None, remote: str | None) -> bool:
    """Whether a note belongs to this conversation or project, in any of its clones, or like it to none."""
    if note.conversation or conversation:
        return note.conversation == tuple(conversation or ())
    return note.repository == remote if note.repository and remote else note.project == project


def twin_among(notes: Iterable[Note], body: str, title: str | None, older: Sequence[str]) -> Note | None:
    """The note that already says what a new one would. `older` are the paths that the new one supersedes."""
    text, twins = plain_text(body), []
    for note in notes:
        if plain_text(note.body) == text and not note.is_stale:
            if not title or plain_title(note.title) == plain_title(title):
                return note
            # To supersede a note with its own text is to give it another title.
            if len(text.encode()) >= _SHORTEST_STATEMENT and note.path not in older:
                twins.append(note)
    return next(iter(twins), None)


def additions(twin: Note, fields: dict[str, Json]) -> dict[str, Json]:
    """The keys that a note gains when its text is saved again with these. It loses none."""
    gained = {key: fields[key] for key in ("description", "pinned") if fields.get(key)}
    if twin.description:
        gained.pop("description", None)
    for key, known in (("tags", twin.tags), ("supersedes", twin.supersedes)):
        if new := [one for one in fields.get(key) or () if one not in known and one != twin.path]:
            gained[key] = [*known, *new]
    return gained


def is_like_path(name: str) -> bool:
    return name.startswith((NOTE_PREFIX, "/", "./", "../")) or name.endswith(".md")


def only_one(title: str, refs: Sequence[str]) -> str:
    """The one ref that a title fits."""
    if not refs:
        raise NotFound(f"There is no note called {title[:200]!r}", "List the notes, or search, for its ref")
    if len(refs) > 1:
        more = f" and {len(refs) - _CANDIDATES_LISTED} more" if refs[_CANDIDATES_LISTED:] else ""
        listed = ", ".join(refs[:_CANDIDATES_LISTED])
        raise AmbiguousName(f"{title[:200]!r} is ambiguous: {listed}{more}", "Use one of those refs")
    return refs[0]


def _composed(text: str) -> str:
    """One spelling of "é", which some systems write as a letter and an accent."""
    if text.isascii():
        return text
    from unicodedata import normalize

    return normalize("NFC", text)
