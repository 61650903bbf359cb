"""Deriving one session: its turns numbered, their copies left out, and all made ready to store.

This is most of the work of a sync. It touches no database or index, so a worker can do it.
"""

from collections.abc import Callable, Iterable

from threadkeep.archive import messages
from threadkeep.archive.gaps import Flaw
from threadkeep.archive.messages import Row
from threadkeep.archive.records import Chunk
from threadkeep.base.masking import Masker
from threadkeep.base.model import Json
from threadkeep.derive import titles
from threadkeep.derive.chunks import Derived, DerivedTurn, derive
from threadkeep.derive.own_records import CHECKPOINT
from threadkeep.formats.summary import Summary, Tally
from threadkeep.search.entries import entries_of
from threadkeep.search.retrieval import IndexDocument, likeness_of, turn_key
from threadkeep.search.traits import kind_of
from threadkeep.sync.pending_work import PendingWork, WorkRows
from threadkeep.tuples import NamedTuple

_GROWING_TURNS = 8
_WAITING_TURNS = 32
_HOUR = 3_600_000

# Whether the session's stored messages have a fingerprint, with an anchor if one is given.
IsStored = Callable[[int, int | None], bool]


class Derivation(NamedTuple):
    """What some more chunks add to a session, and its `summary` after them."""

    summary: Summary
    rows: list[tuple[Json, ...]]  # As `Row` has them. Plain tuples pass between processes far sooner.
    successors: list[tuple[int, int]]
    work: WorkRows
    flaws: list[Flaw]
    entries: list[bytes]


class PendingSession:
    def __init__(self, session: int, summary: Summary, masker: Masker, is_bulk: bool) -> None:
        self._session, self._summary, self._masker, self._is_bulk = session, summary, masker, is_bulk
        self._has_stored = summary.tally.numbered > 0
        self._turns: set[tuple[int, int]] = set()
        self._texts: set[int] = set()
        self._work = PendingWork(session)
        self._successors: list[tuple[int, int]] = []
        self._rows: list[Row] = []

    def read(self, chunks: Iterable[Chunk], is_stored: IsStored | None = None) -> Derivation:
        """Go on with its next chunks. Only a session that began with messages needs `is_stored`."""
        documents: list[IndexDocument] = []
        flaws: list[Flaw] = []
        for chunk in chunks:
            derived = derive(chunk, self._summary, self._masker, self._is_bulk)
            flaws += derived.flaws
            documents += self._add(chunk, derived, is_stored if self._has_stored else None)
        rows, work = list(map(tuple, self._rows)), self._work.take()
        read = Derivation(self._summary, rows, self._successors, work, flaws, list(entries_of(documents)))
        self._rows, self._successors = [], []
        return read

    def _add(self, chunk: Chunk, derived: Derived, is_stored: IsStored | None) -> list[IndexDocument]:
        """Take in a chunk's turns, except those that the session has, and give their documents."""
        details, tally = derived.summary.details, derived.summary.tally
        place = messages.digest(f"{chunk.client} {details.project or details.cwd}")
        prose, prompt = tally.prose, tally.exchange
        is_delegated = derived.summary.lineage.relation == "subagent"
        rows: list[Row] = []  # Those that `tally` has yet to count.
        documents = []
        for found in _without_replaced(derived.turns):
            if not found.shown or self._is_copy(chunk, found, is_stored):
                self._work.add_turn(found, None)
                continue
            if not (time := found.turn.time):
                tally, rows = _counted(tally, chunk, rows), []
                time = _estimated_time(chunk, tally, derived.turns)
            rows.append(row := self._row(chunk, found, tally.numbered + len(rows), time))
            self._rows.append(row)
            role, text = row.role, found.shown
            prose += role != "tool"
            prompt = prose if role == "user" else prompt
            turn = turn_key(row.id, 0 if role == "tool" else prose)
            likeness, kind = (
                likeness_of(text, role, place),
                kind_of(role, str(found.turn.label), is_delegated),
            )
            documents.append(
                IndexDocument(row.id, time, role, text, turn, likeness, kind, prompt, chunk=chunk.id)
            )
            if role == "tool" or (role == "user" and not is_delegated):
                self._work.add_turn(found, row.id)
            if (role == "user" or found.turn.label == "brief") and tally.prompt_rank < titles.BEST:
                tally = _prompted(tally, text)
            if tally.provisional or found.turn.is_provisional:
                tally = self._confirmed(tally, row, found.turn.is_provisional)
            if found.turn.is_version:
                tally = self._superseded(tally, row)
            if found.turn.grows:
                tally = self._grown(tally, row, found.turn.text)
        tally = _counted(tally, chunk, rows)._replace(prose=prose, exchange=prompt)
        self._work.add_asides(chunk, derived.asides, tally.updated or chunk.time)
        self._summary = derived.summary._replace(tally=tally)
        return documents

    def _is_copy(self, chunk: Chunk, found: DerivedTurn, is_stored: IsStored | None) -> bool:
        # A checkpoint repeats the transcript without its ids and times.
        anchor = None if chunk.kind == CHECKPOINT else found.anchor
        if found.fingerprint in self._texts if anchor is None else (found.fingerprint, anchor) in self._turns:
            return True
        return is_stored is not None and is_stored(found.fingerprint, anchor)

    def _row(self, chunk: Chunk, found: DerivedTurn, number: int, time: int) -> Row:
        turn, shown, record, ref, fingerprint, anchor, _ = found
        self._turns.add((fingerprint, anchor))
        self._texts.add(fingerprint)
        id, masked, is_reasoning = (
            messages.message_id(self._session, number),
            shown is not turn.text,
            turn.label == "reasoning",
        )
        return Row(
            id,
            ref,
            turn.role,
            time,
            chunk.id,
            record,
            turn.part,
            fingerprint,
            anchor,
            masked,
            None,
            is_reasoning,
        )

    def _confirmed(self, tally: Tally, row: Row, is_provisional: bool) -> Tally:
        """The tally once a turn has taken the place of a provisional one like it, or has become one."""
        if is_provisional:
            return tally._replace(
                provisional=[*tally.provisional, [row.id, row.fingerprint]][-_WAITING_TURNS:]
            )
        if not (waiting := next((one for one in tally.provisional if one[1] == row.fingerprint), None)):
            return tally
        self._successors.append((row.id, waiting[0]))
        left = [one for one in tally.provisional if one is not waiting]
        return tally._replace(provisional=left, replaced=tally.replaced + 1)

    def _superseded(self, tally: Tally, row: Row) -> Tally:
        """The tally once a file's new version has taken the place of the last."""
        if tally.current:
            self._successors.append((row.id, tally.current))
        return tally._replace(current=row.id, replaced=tally.replaced + bool(tally.current))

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


def _estimated_time(chunk: Chunk, tally: Tally, turns: list[DerivedTurn]) -> int:
    """The time of a turn that states none. A file's own is trusted only close to its session's."""
    started, updated = tally.started, tally.updated
    if chunk.kind == CHECKPOINT:
        return max(chunk.time, 1)
    if started is None or updated is None:
        return next((found.turn.time for found in turns if found.turn.time), max(chunk.time, 1))
    return chunk.time if chunk.shape != "lines" and started <= chunk.time <= updated + _HOUR else updated


def _prompted(tally: Tally, text: str) -> Tally:
    title, rank = titles.from_prompt(text)
    return tally._replace(prompt=title, prompt_rank=rank) if rank > tally.prompt_rank else tally


def _without_replaced(turns: list[DerivedTurn]) -> list[DerivedTurn]:
    """The turns, less each provisional one whose replacement is among them."""
    waiting: dict[int, list[int]] = {}
    replaced = set()
    for position, found in enumerate(turns):
        if found.turn.is_provisional:
            waiting.setdefault(found.fingerprint, []).append(position)
        elif waiting and (earlier := waiting.get(found.fingerprint)):
            replaced.add(earlier.pop())
    return [found for position, found in enumerate(turns) if position not in replaced] if replaced else turns
