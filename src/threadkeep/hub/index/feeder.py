"""Keeping the index in step with the database. Every process runs a feeder, and they take turns.

The index commits first, and then the entries leave the outbox. A crash in between repeats their work.
"""

import logging
import secrets
import time
from contextlib import suppress
from threading import Condition, Event, Thread

import psycopg

from threadkeep.archive.messages import message_id
from threadkeep.base.errors import StoreError, ThreadkeepError
from threadkeep.hub.errors import Unavailable, reason
from threadkeep.hub.index.engine import Engine
from threadkeep.hub.store import outbox
from threadkeep.hub.store.database import FEEDING, SERVING, Connection, Database, one
from threadkeep.search.index import IndexDamaged

_ROUND_DOCUMENTS = 20_000
_IDLE_SECONDS = 0.5
_WAIT_SECONDS = 10
_LATE_SECONDS = 30
_log = logging.getLogger("threadkeep.hub")


class Feeder:
    """The thread that feeds the outbox to the index. `problem` says why its last round failed."""

    def __init__(self, database: Database, engine: Engine) -> None:
        self._database, self._engine = database, engine
        self._wanted, self._fed = Event(), Condition()
        self._is_closed = self._is_verified = False
        self._claim: Connection | None = None
        self.problem: str | None = None
        self._hold_claim()
        self._try_round()
        self._thread = Thread(target=self._run, name="feeder", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closed = True
        self._wanted.set()
        self._thread.join(_WAIT_SECONDS)
        if not self._thread.is_alive():
            self._engine.close()
        if self._claim:
            self._claim.close()

    def wait_for(self, entries: list[int]) -> None:
        """Wait until these entries can be found. If the index is down or far behind, searches say so."""
        deadline = time.monotonic() + _WAIT_SECONDS
        query = f"""
            SELECT EXISTS (SELECT FROM outbox WHERE id = %s)
            AND (SELECT queued FROM outbox ORDER BY id LIMIT 1) > now() - interval '{_LATE_SECONDS} s'
        """
        while entries and not self.problem and time.monotonic() < deadline:
            with self._fed:
                self._wanted.set()
                self._fed.wait(_IDLE_SECONDS)
            try:
                with self._database.as_operator() as db:
                    if not one(db, query, max(entries)):
                        return
            except Unavailable:
                return

    def discard(self, generation: str) -> None:
        """Have an index made again, as a search found it damaged."""
        with suppress(Unavailable), self._database.as_operator() as db:
            db.execute("UPDATE search_index SET made_for = '' WHERE generation = %s", (generation,))
        self._wanted.set()

    def _run(self) -> None:
        while not self._is_closed:
            self._wanted.clear()
            has_more = self._try_round()
            with self._fed:
                self._fed.notify_all()
            if self.problem:
                time.sleep(_IDLE_SECONDS)
            elif not has_more:
                self._wanted.wait(_IDLE_SECONDS)

    def _try_round(self) -> bool:
        """Run one round, and return whether it did anything."""
        try:
            self._hold_claim()
            has_worked = self._round()
        except Exception as error:
            self._engine.close()
            if not self.problem:
                is_foreseen = isinstance(error, ThreadkeepError | OSError | psycopg.OperationalError)
                _log.warning("Indexing has paused: %s", reason(error), exc_info=not is_foreseen)
            self.problem = reason(error)
            return False
        if self.problem:
            _log.warning("Indexing goes on.")
        self.problem = None
        return has_worked

    def _round(self) -> bool:
        with self._database.as_operator() as db:
            if not one(db, "SELECT pg_try_advisory_xact_lock(%s, 0)", FEEDING):
                time.sleep(0.02)  # Whoever waits here learns of the other's progress only by asking.
                return False
            # The tables have other oids once they are restored from a dump, and the index is then ahead.
            query = "SELECT generation, made_for, %s || ' ' || 'messages'::regclass::oid FROM search_index"
            ((generation, made_for, wanted),) = db.execute(query, (self._engine.name,))
            try:
                if made_for == wanted:
                    return self._feed(db, generation)
            except IndexDamaged as damage:
                _log.warning("%s, so it is made again from the database.", damage.cause)
            fresh = secrets.token_hex(8)
            self._engine.create(fresh)
            db.execute("UPDATE search_index SET generation = %s, made_for = %s", (fresh, wanted))
            db.execute("DELETE FROM outbox")
            outbox.queue_everything(db)
        if generation:
            self._engine.remove(generation)
        return True

    def _feed(self, db: Connection, generation: str) -> bool:
        if not (entries := outbox.oldest(db, _ROUND_DOCUMENTS)):
            if not self._is_verified:
                self._compare(db, generation)
            return False
        writer = self._engine.writer(generation)
        for entry in entries:
            writer.remove_between(
                message_id(entry.session, entry.first), message_id(entry.session, entry.last)
            )
            for document in outbox.documents(db, entry):
                writer.put(document)
        writer.commit()
        db.execute("DELETE FROM outbox WHERE id = ANY (%s)", ([entry.id for entry in entries],))
        return True

    def _compare(self, db: Connection, generation: str) -> None:
        """Check that index and database hold as much. Restoring either from a backup breaks that."""
        query = "SELECT coalesce(sum(documents), 0), EXISTS (SELECT FROM outbox) FROM spaces"
        ((documents, is_queued),) = db.execute(query)
        if not is_queued:
            indexed = self._engine.count(generation)
            self._is_verified = True
            if indexed != documents:
                raise IndexDamaged(0, f"it has {indexed} of {documents} documents")

    def _hold_claim(self) -> None:
        """Keep other hubs out if the index is embedded: it would miss what they took from the outbox."""
        if self._claim:
            with suppress(psycopg.OperationalError):
                self._claim.execute("")
                return
            self._claim.close()
            self._claim, self._is_verified = None, False
        claim = self._database.connect()
        lock = "pg_advisory_lock_shared" if self._engine.is_shared else "pg_advisory_lock"
        try:
            claim.execute(f"SET lock_timeout = '3s'; SELECT {lock}({SERVING}, 0)")
        except psycopg.errors.LockNotAvailable:
            claim.close()
            raise StoreError(
                "Another hub serves this database, and the embedded index allows only one",
                "Stop it, or give every hub THREADKEEP_HUB_OPENSEARCH_URLS",
            ) from None
        self._claim = claim
