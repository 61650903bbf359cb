"""Which secrets the history and the notes hold, by kind and session. No value leaves this module."""

from collections.abc import Callable, Iterator
from datetime import datetime

from threadkeep.access.scope import Scope
from threadkeep.archive import catalog, indexed_notes, messages, patterns
from threadkeep.archive.database import Connection
from threadkeep.base.errors import NotFound, StoreError, ThreadkeepError
from threadkeep.base.masking import Masker
from threadkeep.base.model import Results, to_milliseconds
from threadkeep.base.settings import Settings
from threadkeep.derive.loading import Loader
from threadkeep.fs.encoding import well_formed
from threadkeep.notes import bundle, front_matter
from threadkeep.search.filters import Filters, select, unknown_warnings
from threadkeep.search.selection import Selection
from threadkeep.tuples import NamedTuple

ADVICE = (
    "Rotate each one that is real: an agent has seen it, and probably its model's provider too. "
    "To erase one from this store, run `threadkeep forget --text -` and paste it."
)


class Exposure(NamedTuple):
    """The secrets of one kind in one session, or in one note, whose client is "note".

    They occur `times` times, with `values` different values. `ref` opens the latest.
    """

    kind: str
    client: str
    session: str
    title: str | None
    project: str | None
    times: int
    values: int
    last_seen: datetime
    ref: str


class _Text(NamedTuple):
    """A message or a note, unmasked. `source` is its client, session, title and project."""

    source: tuple[str, str, str | None, str | None]
    time: datetime
    ref: str
    text: str


class _NoMasker(Masker):
    def mask(self, text: str, mark: Callable[[bytes], bytes] = bytes) -> str:
        return text


def audit(db: Connection, scope: Scope, filters: Filters) -> Results[Exposure]:
    """What is in the scope and passes the filters, the latest first. It reads only messages with a mask."""
    masker, selection = patterns.masker(db, scope.settings), select(db, filters, scope)
    found: Results[Exposure] = Results((), unknown_warnings(db, selection, scope).values())
    sightings: dict[tuple[str, str, str], list[tuple[_Text, int]]] = {}
    for texts in (
        _messages(db, selection, found.warnings),
        _notes(db, scope.settings, selection, masker, found.warnings),
    ):
        for one in texts:
            data, place = one.text.encode(), one._replace(text="")
            for kind, start, end in masker.find(one.text):
                sightings.setdefault((kind, *one.source[:2]), []).append((place, hash(data[start:end])))
    for (kind, _, _), seen in sightings.items():
        latest = max((place for place, _ in seen), key=lambda place: place.time)
        values = len({value for _, value in seen})
        found.append(Exposure(kind, *latest.source, len(seen), values, latest.time, latest.ref))
    found.sort(key=lambda exposure: exposure.last_seen, reverse=True)
    return found


def _messages(db: Connection, selection: Selection, warnings: list[str]) -> Iterator[_Text]:
    loader = Loader(db, _NoMasker())
    query = "SELECT id FROM messages WHERE masked AND successor IS NULL AND time BETWEEN ? AND ? ORDER BY id"
    for (number,) in db.execute(query, (selection.since, selection.until)).fetchall():
        row = messages.by_id(db, number)
        if not (row and selection.has(row.session) and (entry := catalog.entry(db, row.session))):
            continue
        try:
            message, session = loader.load(row), entry.session
        except StoreError as error:
            warnings.append(f"{messages.ref_text(row.ref)} holds a secret, but cannot be read. {error}")
            continue
        source = (session.client, session.id, session.title, session.project)
        yield _Text(source, message.time, message.ref, message.text)


def _notes(
    db: Connection, settings: Settings, selection: Selection, masker: Masker, warnings: list[str]
) -> Iterator[_Text]:
    rows = (place.row for place in indexed_notes.places(db) if selection.has(place.row))
    indexed = (indexed_notes.by_id(db, number) for row in rows for number in indexed_notes.in_group(db, row))
    for path in (note.path for note in indexed if note):
        try:
            note = bundle.load_note(settings, path)
            whole = front_matter.clean_text(bundle.load(settings, path).data)
        except NotFound:
            continue
        except ThreadkeepError as error:
            warnings.append(f"The note {path} was not examined. {error}")
            continue
        if selection.since <= to_milliseconds(note.time) <= selection.until:
            source = ("note", path, masker.mask(well_formed(note.title)), note.project)
            yield _Text(source, note.time, note.ref, well_formed(whole))
