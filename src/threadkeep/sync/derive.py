"""Reading queued records into messages, the catalog and the index.

The index commits first and the database second. After a crash between the two, the chunks are
still queued: their documents are removed and added again under the same ids.
"""

import json
from collections.abc import Iterator
from hashlib import sha256

from threadkeep.archive import catalog, gaps, messages, queue
from threadkeep.archive.database import Archive, Connection, get_meta, set_meta
from threadkeep.archive.gaps import Flaw
from threadkeep.archive.messages import Row
from threadkeep.archive.records import Chunk, load_chunk
from threadkeep.clients import CLIENTS
from threadkeep.clients.base import Facts, Turn, UnknownRecord
from threadkeep.clients.values import leaves
from threadkeep.errors import StoreError
from threadkeep.family.links import claims, relink
from threadkeep.fs.encoding import well_formed
from threadkeep.masking import Masker
from threadkeep.model import Json
from threadkeep.search.index import Index, Writer
from threadkeep.sync.ingest import OBSERVED, SHAPE_ERRORS

_TITLE_LENGTH = 80
_UNKNOWN_TYPES_COUNTED = 50
_HOUR = 3_600_000
_GARBLED_REMEDY = "It is kept but not searchable; repair or delete that line to clear this"
_FORMAT_REMEDY = "It is kept; a newer threadkeep may read it"


class _Draft:
    """A session's derived state while a batch is under way."""

    def __init__(self, db: Connection, chunk: Chunk) -> None:
        self.facts, self.stored = catalog.load_facts(db, chunk.session) or (Facts(chunk.session_name), 0)
        self.claims = claims(self.facts)
        self.count = self.stored
        self.turns: set[tuple[int, int]] = set()
        self.touched: set[str] = set()


class Deriver:
    """Only for the holder of the sync lock. Nothing that it reads is visible before `commit`."""

    def __init__(self, archive: Archive, index: Index, masker: Masker) -> None:
        self._archive, self._index, self._masker = archive, index, masker
        self._writer: Writer | None = None
        with archive.reading() as db:
            self._left_over = set(queue.waiting(db))
        self._last_chunk = 0
        self._chunks: list[int] = []
        self._drafts: dict[int, _Draft] = {}
        self._rows: list[Row] = []
        self._flaws: list[Flaw] = []
        self.messages = 0

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def read_queue(self) -> Iterator[int]:
        """Read every waiting chunk, yielding the size of each."""
        with self._archive.reading() as db:
            waiting = queue.waiting(db, self._last_chunk)
        for chunk in waiting:
            with self._archive.reading() as db:
                size = self._read_chunk(db, chunk)
            self._last_chunk = chunk
            self._chunks.append(chunk)
            yield size

    def commit(self, backlog: int) -> None:
        """Make all that was read searchable, and note how many bytes on disk are still unread."""
        if self._writer and self._rows:
            self._writer.commit()
        with self._archive.writing() as db:
            messages.add(db, self._rows)
            gaps.add_flaws(db, self._flaws)
            for row, draft in self._drafts.items():
                self._mask_titles(draft.facts)
                catalog.save(db, row, draft.facts, draft.count, draft.touched)
            if (
                backlog
                or get_meta(db, "backlog")
                or any(claims(d.facts) != d.claims for d in self._drafts.values())
            ):
                relink(db)
            queue.remove(db, self._chunks)
            set_meta(db, "documents", get_meta(db, "documents", 0) + len(self._rows))
            set_meta(db, "backlog", backlog)
        self.messages += len(self._rows)
        self._chunks, self._drafts, self._rows, self._flaws = [], {}, [], []

    def _open_writer(self, db: Connection) -> Writer:
        self._writer = self._writer or self._index.writer(db)
        return self._writer

    def _read_chunk(self, db: Connection, number: int) -> int:
        try:
            chunk = load_chunk(db, number)
        except StoreError as error:
            self._flaws.append(Flaw(number, None, "is damaged in the archive", error.remedy))
            return 0
        if number in self._left_over:
            self._open_writer(db).remove_chunk(number)
        if chunk.session not in self._drafts:
            self._drafts[chunk.session] = _Draft(db, chunk)
        draft = self._drafts[chunk.session]
        for position, record in enumerate(chunk.records()):
            for turn in list(self._turns(chunk, position, record, draft.facts)):
                self._add(db, draft, chunk, position, record, turn)
        return len(chunk.data)

    def _turns(self, chunk: Chunk, position: int, data: bytes, facts: Facts) -> Iterator[Turn]:
        """A flaw costs only the rest of its record."""
        try:
            record = messages.parse_record(chunk, data)
        except ValueError as error:
            if data.strip(b"\xef\xbb\xbf\x00\x1a \t\r\n"):
                reason = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else error
                self._flaws.append(Flaw(chunk.id, position, f"is not valid JSON ({reason})", _GARBLED_REMEDY))
            return
        try:
            if chunk.kind == OBSERVED:
                facts.observe(record)
                return
            for turn in CLIENTS[chunk.client].read(chunk.kind, record, facts):
                yield turn._replace(text=messages.clean_text(turn))
        except UnknownRecord as unknown:
            name = well_formed(str(unknown))[:60]
            if name in facts.unknown or len(facts.unknown) < _UNKNOWN_TYPES_COUNTED:
                facts.unknown[name] = facts.unknown.get(name, 0) + 1
            if _holds_prose(record):
                self._flaws.append(Flaw(chunk.id, position, f"has the unknown type {name!r}", _FORMAT_REMEDY))
        except SHAPE_ERRORS as error:
            reason = str(error) if "nested" in str(error) else type(error).__name__
            self._flaws.append(
                Flaw(chunk.id, position, f"has an unexpected shape ({reason})", _FORMAT_REMEDY)
            )

    def _add(
        self, db: Connection, draft: _Draft, chunk: Chunk, position: int, record: bytes, turn: Turn
    ) -> None:
        if not turn.text:
            return
        facts = draft.facts
        fingerprint = messages.digest(turn.role.encode(), turn.text.encode())
        anchor = messages.anchor_digest(turn.anchor or turn.time)
        if (fingerprint, anchor) in draft.turns or (
            draft.stored and messages.has_turn(db, chunk.session, fingerprint, anchor)
        ):
            return
        draft.turns.add((fingerprint, anchor))
        text = self._masker.mask(turn.text)
        time = turn.time or _estimated_time(chunk, facts)
        identity = f"{chunk.client}\0{chunk.session_name}\0{turn.part}\0".encode()
        ref = messages.digest(identity, sha256(record.strip().removeprefix(b"\xef\xbb\xbf")).digest())
        message = messages.message_id(chunk.session, draft.count)
        row = Row(
            message,
            ref,
            turn.role,
            time,
            chunk.id,
            position,
            turn.part,
            fingerprint,
            anchor,
            text != turn.text,
        )
        self._open_writer(db).add(row, text)
        self._rows.append(row)
        draft.count += 1
        draft.touched.update(turn.files)
        if chunk.shape != "text":
            facts.listed = True
            facts.opening = facts.opening or [fingerprint, anchor, time]
            facts.saw(time)
        if turn.role == "user" and facts.prompt is None:
            facts.prompt = _shortened(text)

    def _mask_titles(self, facts: Facts) -> None:
        facts.title = facts.title and self._masker.mask(well_formed(facts.title))
        facts.leaf_titles = {
            leaf: self._masker.mask(well_formed(title)) for leaf, title in facts.leaf_titles.items()
        }


def _estimated_time(chunk: Chunk, facts: Facts) -> int:
    """For a turn that states none. A file's own time is trusted only close to its session's."""
    if facts.updated is None:
        return max(chunk.time, 1)
    is_plausible = chunk.shape != "lines" and (facts.started or 0) <= chunk.time <= facts.updated + _HOUR
    return chunk.time if is_plausible else facts.updated


def _holds_prose(record: Json) -> bool:
    """Agents add bookkeeping all the time. An unknown record is a gap if it has words to lose."""
    try:
        return any(text.count(" ") >= 2 or not text.isascii() for text in leaves(record))
    except ValueError:
        return True


def _shortened(prompt: str) -> str:
    line = " ".join(prompt[: 4 * _TITLE_LENGTH].split())
    return line if len(line) <= _TITLE_LENGTH else line[: _TITLE_LENGTH - 1].rstrip() + "…"
