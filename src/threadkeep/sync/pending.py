"""A session's derived rows while a batch is under way: its turns numbered, and their copies left out."""

from threadkeep.archive import catalog, messages
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row
from threadkeep.archive.records import Chunk
from threadkeep.base.masking import Masker
from threadkeep.derive.chunks import Derived, DerivedTurn
from threadkeep.derive.own_records import CHECKPOINT
from threadkeep.derive.summaries import masked
from threadkeep.family.links import claims
from threadkeep.formats.summary import Summary, Tally
from threadkeep.search.retrieval import IndexDocument, likeness_of, turn_key

_TITLE_LENGTH = 80
_GROWING_TURNS = 8
_HOUR = 3_600_000


class PendingSession:
    def __init__(self, session: int, summary: Summary) -> None:
        self.summary, self._session = summary, session
        self._claims = claims(summary)
        self._has_stored = summary.tally.numbered > 0
        self._turns: set[tuple[int, int]] = set()
        self._texts: set[int] = set()
        self._files: set[str] = set()
        self._successors: list[tuple[int, int]] = []
        self.rows: list[Row] = []

    @property
    def claims_changed(self) -> bool:
        return claims(self.summary) != self._claims

    def add(self, db: Connection, chunk: Chunk, derived: Derived) -> list[IndexDocument]:
        """Take in a chunk's turns, except those that the session has, and give their documents."""
        details, tally = derived.summary.details, derived.summary.tally
        place, prose = messages.digest(f"{chunk.client} {details.project or details.cwd}"), tally.prose
        rows: list[Row] = []  # Those that `tally` has yet to count.
        documents = []
        for found in derived.turns:
            if self._is_copy(db, chunk, found):
                continue
            if not (time := found.turn.time):
                tally, rows = _counted(tally, chunk, rows), []
                time = _estimated_time(chunk, tally)
            rows.append(row := self._row(chunk, found, tally.numbered + len(rows), time))
            self.rows.append(row)
            prose += row.role != "tool"
            turn, likeness = (
                turn_key(row.id, 0 if row.role == "tool" else prose),
                likeness_of(found.shown, row.role, place),
            )
            documents.append(
                IndexDocument(row.id, time, row.role, found.shown, turn, likeness, chunk=chunk.id)
            )
            if row.role == "user" and tally.prompt is None:
                tally = tally._replace(prompt=_shortened(found.shown))
            if found.turn.grows:
                tally = self._grown(tally, row, found.turn.text)
        self._files.update(derived.files)
        self.summary = derived.summary._replace(tally=_counted(tally, chunk, rows)._replace(prose=prose))
        return documents

    def save(self, db: Connection, masker: Masker) -> None:
        messages.add(db, self.rows, self._successors)
        catalog.save(db, self._session, masked(self.summary, masker), self._files)

    def _is_copy(self, db: Connection, chunk: Chunk, found: DerivedTurn) -> bool:
        # A checkpoint repeats the transcript without its ids and times.
        anchor = None if chunk.kind == CHECKPOINT else found.anchor
        if found.fingerprint in self._texts if anchor is None else (found.fingerprint, anchor) in self._turns:
            return True
        return self._has_stored and messages.has_turn(db, self._session, found.fingerprint, anchor)

    def _row(self, chunk: Chunk, found: DerivedTurn, number: int, time: int) -> Row:
        self._turns.add((found.fingerprint, found.anchor))
        self._texts.add(found.fingerprint)
        return Row(
            id=messages.message_id(self._session, number),
            ref=found.ref,
            role=found.turn.role,
            time=time,
            chunk=chunk.id,
            record=found.record,
            part=found.turn.part,
            fingerprint=found.fingerprint,
            anchor=found.anchor,
            masked=found.shown is not found.turn.text,
            successor=None,
        )

    def _grown(self, tally: Tally, row: Row, text: str) -> Tally:
        """The tally once a turn that may grow has replaced those that it starts with."""
        growing, replaced = [], tally.replaced
        for message, anchor, length, fingerprint in tally.growing:
            if anchor == row.anchor and messages.fingerprint(row.role, text[:length]) == fingerprint:
                self._successors.append((row.id, message))
                replaced += 1
            else:
                growing.append([message, anchor, length, fingerprint])
        growing.append([row.id, row.anchor, len(text), row.fingerprint])
        return tally._replace(growing=growing[-_GROWING_TURNS:], replaced=replaced)


def _counted(tally: Tally, chunk: Chunk, rows: list[Row]) -> Tally:
    """The tally with more of a chunk's rows. Spilled output alone makes no session."""
    if rows and chunk.shape != "text":
        times = [row.time for row in rows]
        tally = tally.spanning(min(times)).spanning(max(times))
        if tally.opening is None:
            tally = tally._replace(listed=True, opening=[rows[0].fingerprint, rows[0].anchor, rows[0].time])
    return tally._replace(numbered=tally.numbered + len(rows))


def _estimated_time(chunk: Chunk, tally: Tally) -> int:
    """The time of a turn that states none. A file's own is trusted only close to its session's."""
    started, updated = tally.started, tally.updated
    if started is None or updated is None or chunk.kind == CHECKPOINT:
        return max(chunk.time, 1)
    return chunk.time if chunk.shape != "lines" and started <= chunk.time <= updated + _HOUR else updated


def _shortened(prompt: str) -> str:
    line = " ".join(prompt[: 4 * _TITLE_LENGTH].split())
    return line if len(line) <= _TITLE_LENGTH else line[: _TITLE_LENGTH - 1].rstrip() + "…"
