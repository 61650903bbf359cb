"""What has no vector yet, handed out in batches."""

from collections.abc import Callable, Collection
from functools import partial

from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row, message_id
from threadkeep.base.errors import StoreError, ThreadkeepError
from threadkeep.base.masking import Masker
from threadkeep.base.model import ROLES, count_text, to_milliseconds
from threadkeep.base.settings import Settings
from threadkeep.derive.loading import Loader
from threadkeep.fs.encoding import well_formed
from threadkeep.search.index import generation_of
from threadkeep.search.retrieval import FIRST_TURN, NOT_PROSE
from threadkeep.search.semantic.embedder import Embedder
from threadkeep.search.semantic.note_backlog import NoteBacklog
from threadkeep.search.semantic.store import NOTE_ROLE, Label, SessionProgress, VectorStore, stored_models

_LONGEST_TEXT = 2000  # One vector cannot stand for more, and servers refuse long texts.
_LAST_MESSAGES = """
SELECT session, (SELECT max(id) FROM messages WHERE id >= session << 32 AND id < (session + 1) << 32)
FROM catalog ORDER BY updated
"""
_PROSE = "SELECT * FROM messages WHERE id > ? AND id BETWEEN ? AND ? AND role != 'tool' ORDER BY id LIMIT ?"
_NOTES = "SELECT path, id, id || ' ' || signature FROM notes WHERE id NOT NULL"


class Backlog:
    def __init__(self, db: Connection, settings: Settings, embedder: Embedder) -> None:
        self._settings, self._embedder = settings, embedder
        self.generation = generation_of(db)
        self._store = VectorStore(settings.store, self.generation, embedder.identity)
        self._done = self._store.progress()
        self._sessions = [
            (session, last)
            for session, last in db.execute(_LAST_MESSAGES)
            if last and last > self._done.get(session, SessionProgress()).message
        ]
        notes = db.execute(_NOTES).fetchall()
        self._note_ids = {path: id for path, id, _ in notes}
        self._notes = NoteBacklog(self._store, embedder, {path: version for path, _, version in notes})

    @property
    def has_work(self) -> bool:
        return bool(self._sessions or self._notes.has_work)

    def described(self) -> str:
        counts = {"session": len(self._sessions), "note": len(self._notes.paths)}
        return " and ".join(count_text(count, noun) for noun, count in counts.items() if count)

    def next_batch(self, db: Connection, masker: Masker) -> Callable[[float], None]:
        """Read a batch, masked. The function returned embeds and stores it, and needs no snapshot."""
        if self._notes.has_work:
            return partial(self._notes.embed_batch, partial(self._read_note, masker))
        loader, labels, texts, reached = Loader(db, masker), list[Label](), list[str](), {}
        while self._sessions and (room := self._embedder.batch - len(texts)):
            session, last = self._sessions[-1]
            message, prose = self._done.get(session, SessionProgress())
            rows = list(map(Row._make, db.execute(_PROSE, (message, message_id(session, 0), last, room))))
            for number, row in enumerate(rows, FIRST_TURN + prose):
                try:
                    texts.append(loader.load(row).text[:_LONGEST_TEXT])
                except StoreError:
                    continue  # `check` reports a message that cannot be read back.
                labels.append(
                    Label(turn=message_id(session, number), time=row.time, role=ROLES.index(row.role))
                )
            if len(rows) < room:
                self._sessions.pop()
            end = last if len(rows) < room else rows[-1].id
            reached[session] = self._done[session] = SessionProgress(end, prose + len(rows))
        return lambda timeout: self._store.add(
            labels, self._embedder.passages(texts, timeout) if texts else None, reached
        )

    def _read_note(self, masker: Masker, path: str) -> tuple[Label, str] | None:
        from threadkeep.notes.bundle import load_note

        try:
            note = load_note(self._settings, path)
        except ThreadkeepError:
            return None  # It has changed since it was indexed, and the next sync says how.
        label = Label(turn=self._note_ids[path] | NOT_PROSE, time=to_milliseconds(note.time), role=NOTE_ROLE)
        return label, masker.mask(well_formed(note.text))[:_LONGEST_TEXT] or "empty"


def carry_over(db: Connection, store: str, generation: int, without: Collection[int]) -> None:
    """Give the next `generation` each model's vectors, but not those of some sessions or of changed notes."""
    notes, current = {path: version for path, _, version in db.execute(_NOTES)}, generation_of(db)
    for model in stored_models(store, current):
        VectorStore(store, current, model).copy_to(VectorStore(store, generation, model), set(without), notes)
