"""A session's derived state while a batch is under way."""

from threadkeep.archive import catalog, messages
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row
from threadkeep.archive.records import Chunk
from threadkeep.base.masking import Masker
from threadkeep.derive.own_records import CHECKPOINT
from threadkeep.derive.reading import Found
from threadkeep.family.links import claims
from threadkeep.formats.spec import Facts
from threadkeep.fs.encoding import well_formed
from threadkeep.search.retrieval import Document, likeness_of, turn_key

_TITLE_LENGTH = 80
_GROWING_TURNS = 8
_HOUR = 3_600_000


class Draft:
    def __init__(self, db: Connection, chunk: Chunk, masker: Masker) -> None:
        self.facts = catalog.load_facts(db, chunk.session) or Facts(chunk.session_name)
        self._session, self._masker = chunk.session, masker
        self._ref_seed = messages.digest(f"{chunk.client}:{chunk.session_name}")
        self._claims = claims(self.facts)
        self._has_stored = self.facts.numbered > 0
        self._turns: set[tuple[int, int]] = set()
        self._successors: list[tuple[int, int]] = []
        self._texts: set[int] = set()
        self._texts_seen = 0
        self.rows: list[Row] = []

    @property
    def claims_changed(self) -> bool:
        return claims(self.facts) != self._claims

    def add(self, db: Connection, chunk: Chunk, found: list[Found]) -> list[Document]:
        """Take in a chunk's turns, except those that are empty or that the session has."""
        facts = self.facts
        place = messages.digest(f"{chunk.client} {facts.project or facts.cwd}")
        plain = [messages.clean_text(turn) for _, _, turn in found]
        documents = []
        for one, text, masked in zip(found, plain, [*map(self._masker.mask, plain)], strict=True):
            if text and (row := self._new_row(db, chunk, one, text, masked is not text)):
                self._count(row, masked, chunk)
                turn = turn_key(row.id, 0 if row.role == "tool" else facts.prose)
                likeness = likeness_of(masked, row.role, place)
                documents.append(Document(row.id, row.time, row.role, masked, turn, likeness, None, chunk.id))
        return documents

    def save(self, db: Connection) -> None:
        facts = self.facts
        facts.title = facts.title and self._masker.mask(well_formed(facts.title))
        facts.leaf_titles = {
            leaf: self._masker.mask(well_formed(title)) for leaf, title in facts.leaf_titles.items()
        }
        facts.child_names = {
            child: self._masker.mask(well_formed(name)) for child, name in facts.child_names.items()
        }
        if facts.acp:
            facts.acp = self._masker.mask_json(facts.acp)
        messages.add(db, self.rows, self._successors)
        catalog.save(db, self._session, facts)

    def _new_row(self, db: Connection, chunk: Chunk, found: Found, text: str, is_masked: bool) -> Row | None:
        number, record, turn = found
        identity = messages.fingerprint(turn.role, text), messages.anchor_digest(turn.anchor or turn.time)
        if identity in self._turns or (self._has_stored and messages.has_turn(db, self._session, *identity)):
            return None
        if chunk.kind == CHECKPOINT and self._has_text(db, identity[0]):
            return None
        self._turns.add(identity)
        time = turn.time or self._estimated_time(chunk)
        message = messages.message_id(self._session, self.facts.numbered)
        ref = messages.make_ref(self._ref_seed, record, turn.part)
        row = Row(message, ref, turn.role, time, chunk.id, number, turn.part, *identity, is_masked, None)
        self.rows.append(row)
        if turn.grows:
            self._note_growth(row, text)
        return row

    def _count(self, row: Row, text: str, chunk: Chunk) -> None:
        facts = self.facts
        facts.numbered += 1
        facts.prose += row.role != "tool"
        if chunk.shape != "text":  # Spilled output alone makes no session.
            facts.saw(row.time)
            if facts.opening is None:
                facts.listed, facts.opening = True, [row.fingerprint, row.anchor, row.time]
        if row.role == "user" and facts.prompt is None:
            facts.prompt = _shortened(text)

    def _has_text(self, db: Connection, fingerprint: int) -> bool:
        """A checkpoint repeats the transcript without its ids and times."""
        self._texts.update(row.fingerprint for row in self.rows[self._texts_seen :])
        self._texts_seen = len(self.rows)
        return fingerprint in self._texts or messages.has_turn(db, self._session, fingerprint, None)

    def _note_growth(self, row: Row, text: str) -> None:
        growing = []
        for message, anchor, length, fingerprint in self.facts.growing:
            if anchor == row.anchor and messages.fingerprint(row.role, text[:length]) == fingerprint:
                self._successors.append((row.id, message))
                self.facts.replaced += 1
            else:
                growing.append([message, anchor, length, fingerprint])
        self.facts.growing = [*growing, [row.id, row.anchor, len(text), row.fingerprint]][-_GROWING_TURNS:]

    def _estimated_time(self, chunk: Chunk) -> int:
        """For a turn that states none. A file's own time is trusted only close to its session's."""
        started, updated = self.facts.started, self.facts.updated
        if started is None or updated is None or chunk.kind == CHECKPOINT:
            return max(chunk.time, 1)
        return chunk.time if chunk.shape != "lines" and started <= chunk.time <= updated + _HOUR else updated


def _shortened(prompt: str) -> str:
    line = " ".join(prompt[: 4 * _TITLE_LENGTH].split())
    return line if len(line) <= _TITLE_LENGTH else line[: _TITLE_LENGTH - 1].rstrip() + "…"
