"""Forgetting, in an order that a crash cannot undo: the archive, the files, the index, the free pages."""

from collections.abc import Callable, Collection
from contextlib import closing, suppress

from threadkeep.archive.database import Archive, Connection, get_meta
from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import DAY_MS, Tombstones
from threadkeep.base.errors import BadRequest, StoreError
from threadkeep.base.model import Forgotten, SessionKey, SyncReport, now_milliseconds
from threadkeep.base.settings import Settings
from threadkeep.notes import listing
from threadkeep.notes.note import Note
from threadkeep.notes.notebook import Notebook
from threadkeep.search.index import Index, IndexDamaged
from threadkeep.sync.run import DERIVATION, Syncer
from threadkeep.upkeep.forget import database, derived, files, retention
from threadkeep.upkeep.forget.adopt import adoption, unknown_part
from threadkeep.upkeep.forget.periods import has_expired, plan_expiry, plan_period
from threadkeep.upkeep.forget.plan import ForgetPlan, Request, TextScan
from threadkeep.upkeep.forget.sessions import plan_sessions
from threadkeep.upkeep.forget.texts import plan_text

_CLOCK_WARNING = (
    f"Nothing was expired: the clock is over {retention.JUMP_DAYS} days ahead of the last sync's."
    " If it is right, `retention_days` applies again from tomorrow."
)


class Forgetter:
    def __init__(self, settings: Settings, archive: Archive, syncer: Syncer) -> None:
        self._settings, self._archive, self._syncer = settings, archive, syncer

    def forget(self, request: Request, dry_run: bool) -> Forgotten:
        is_period = request.since is not None or request.until is not None
        named = [value for value in request[:4] if value is not None]
        if len(named) + is_period != 1 or not all(value.strip() for value in named):
            raise BadRequest(
                "Say one thing to forget", "Name a session, a project, a peer, a text or a period"
            )
        self.finish()
        self._syncer.sync()  # What is on disk but not yet archived must go too.
        notes = self._notes()

        def plan(db: Connection) -> ForgetPlan:
            if request.text is not None:
                return plan_text(db, self._settings, request.text, notes, request.scan or TextScan())
            if is_period:
                return plan_period(db, request, notes)
            return plan_sessions(db, self._settings, request, notes)

        return self._carry_out(plan, dry_run)

    def adopt(self, theirs: Tombstones, shared: Collection[SessionKey] = ()) -> Forgotten:
        """Forget or lift as the user did on another machine, which has the `shared` sessions too."""
        with self._archive.reading() as db:
            if not (new := unknown_part(db, theirs, shared)):
                return Forgotten([], 0, [], [])
        notes = self._notes()
        forgotten = self._carry_out(lambda db: adoption(db, new, notes))
        if any(map(new.is_lifted, new.versions)):
            self._syncer.sync()
        return forgotten

    def finish(self, timeout: float | None = None) -> None:
        """Complete a forgetting that was interrupted, unless another process keeps the lock."""
        with self._syncer.lock(timeout) as held:
            if held:
                self._finish()

    def expire(self, report: SyncReport, is_clock_trusted: bool) -> SyncReport:
        """Apply `retention_days`. That reads the whole archive, so it waits until a day is overdue."""
        cutoff = now_milliseconds() - self._settings.retention_days * DAY_MS
        with self._archive.reading() as db:
            if not has_expired(db, cutoff - DAY_MS):
                return report
        if not is_clock_trusted:
            return report._replace(warnings=[*report.warnings, _CLOCK_WARNING])
        expired = self._carry_out(lambda db: plan_expiry(db, self._settings, cutoff))
        return report._replace(expired_messages=expired.messages, expired_sessions=len(expired.sessions))

    def _notes(self) -> list[Note]:
        return Notebook(self._settings, self._syncer.notes_changed).all()

    def _carry_out(self, make_plan: Callable[[Connection], ForgetPlan], dry_run: bool = False) -> Forgotten:
        with self._syncer.exclusively():
            self._finish()
            with self._archive.reading() as db:
                plan = make_plan(db)
            if dry_run:
                return plan.summary
            with self._archive.writing() as db:
                database.erase(db, self._settings, plan)
            self._finish()
        self._syncer.embed()
        return plan.summary

    def _finish(self) -> None:
        with self._archive.reading() as db:
            work, tombstones = database.unfinished(db), table.load(db)
        if work is None:
            return
        files.erase(self._settings, tombstones, work)
        with closing(Index(self._settings.store)) as index:
            self._erase_derived(index, work.rows)
            # A search that began earlier may still open the old generation, so that goes last.
            is_compact = database.compact(self._archive)
            with self._archive.reading() as db:
                index.erase_others(db)
        if not is_compact:
            raise StoreError(
                "A long read is keeping erased pages in the WAL", "Run `threadkeep sync` to finish forgetting"
            )
        with self._archive.writing() as db:
            database.mark_finished(db)

    def _erase_derived(self, index: Index, sessions: list[int]) -> None:
        """An index that is outdated or damaged is rebuilt instead."""
        with suppress(IndexDamaged):
            with self._archive.reading() as db:
                is_usable = get_meta(db, "derivation") == DERIVATION and index.searcher(db)
                masker = self._syncer.masker(db)
            if is_usable:
                derived.erase(self._settings, self._archive, index, masker, sessions)
                return
        self._syncer.notes_changed(list(listing.signatures(self._settings.notes_dir)))
        self._syncer.remake()
