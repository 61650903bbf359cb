"""The rows that have been derived since the last commit."""

from threadkeep.archive import catalog, gaps, messages, queue
from threadkeep.archive.database import Connection, get_meta, set_meta
from threadkeep.archive.gaps import Flaw
from threadkeep.archive.messages import Row
from threadkeep.base.masking import Masker
from threadkeep.derive.summaries import masked
from threadkeep.family.links import relink
from threadkeep.sync.pending import Derivation
from threadkeep.sync.pending_work import save_work
from threadkeep.work.lessons import record_mendings


class Uncommitted:
    def __init__(self) -> None:
        self.replaced: set[int] = set()
        self.messages = 0
        self._chunks: list[int] = []
        self._flaws: list[Flaw] = []
        self._sessions: dict[int, list[Derivation]] = {}

    def add(self, session: int, chunks: list[int], derivation: Derivation) -> None:
        self._sessions.setdefault(session, []).append(derivation)
        self._chunks += chunks
        self._flaws += derivation.flaws
        self.messages += len(derivation.rows)

    def add_damaged(self, chunk: int, remedy: str) -> None:
        self._chunks.append(chunk)
        self._flaws.append(Flaw(chunk, None, "is damaged in the archive", remedy))

    def save(self, db: Connection, masker: Masker) -> None:
        for session in self.replaced:
            queue.clear_session(db, session)
        for session, derivations in self._sessions.items():
            for derivation in derivations:
                messages.add(db, derivation.rows, derivation.successors)
                save_work(db, derivation.work)
            catalog.save(db, session, masked(derivations[-1].summary, masker))
        for session, derivations in self._sessions.items():
            if first := next((Row._make(one.rows[0]) for one in derivations if one.rows), None):
                record_mendings(db, masker, session, first.id)
        gaps.add_flaws(db, self._flaws)
        relink(db, {*self._sessions, *self.replaced})
        queue.remove(db, self._chunks)
        set_meta(db, "documents", get_meta(db, "documents", 0) + self.messages)
        set_meta(db, "revision", get_meta(db, "revision", 0) + 1)
