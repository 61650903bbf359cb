"""One sync, under the lock that allows a store a single writer."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from threadkeep.agents import AGENTS
from threadkeep.agents.discovery import Found
from threadkeep.archive import catalog, indexed_notes, patterns, queue, sources, versions
from threadkeep.archive.database import FORGETTING, Archive, Connection, get_meta, set_meta
from threadkeep.base.errors import StoreError, ThreadkeepError
from threadkeep.base.masking import Masker
from threadkeep.base.model import Gap, SyncReport
from threadkeep.base.settings import Settings
from threadkeep.formats.scan import Source
from threadkeep.fs.locks import QUIET_SECONDS, holder_of, locked
from threadkeep.fs.system import release_memory, usable_cores
from threadkeep.search.index import Index, IndexDamaged, generation_of
from threadkeep.sync.batches import Observer
from threadkeep.sync.plan import BULK_BYTES, SyncPlan, discover, exclusion_rules, known_files, make_plan

if TYPE_CHECKING:
    from threadkeep.search.semantic.state import Semantic
    from threadkeep.sync.embed import VectorSync

# Raise this when the masking or the analysis changes: stores then rebuild themselves. Readers have their own.
DERIVATION = 4

_READ_ONLY = "The store is read-only here, so what was said since its last sync is missing."
_PUT_OFF = "The newest messages may be missing until an upgrade has finished."
_SETTLE_SECONDS = 2


class Syncer:
    def __init__(
        self, settings: Settings, archive: Archive, index: Index, discovers: bool, may_spawn: bool = False
    ) -> None:
        self._settings, self._archive, self._index, self._discovers = settings, archive, index, discovers
        self._workers = usable_cores() if may_spawn and settings.parallel_sync else 0
        self._has_written = self._has_just_upgraded = False
        self._written_notes: set[str] = set()
        self._embedding: VectorSync | None = None
        if settings.search_mode != "lexical":
            from threadkeep.sync import embed

            self._embedding = embed.VectorSync(settings, archive, self.masker)
        self.semantic: Semantic | None = self._embedding.semantic if self._embedding else None

    def discover(self, agents: Sequence[str] = tuple(AGENTS)) -> Found:
        return discover(self._settings, agents if self._discovers else (), projects=self._projects)

    def _projects(self) -> list[str]:
        with self._archive.reading() as db:
            return catalog.local_folders(db)

    def plan(self, retry: bool = False) -> SyncPlan:
        with self._archive.reading() as db:
            known = known_files(db, retry)
            found = discover(
                self._settings,
                tuple(AGENTS) if self._discovers else (),
                known,
                lambda: catalog.local_folders(db),
            )
            plan = make_plan(db, found, known, self._settings)
        return plan if self._discovers else plan._replace(gone=[], gaps=None)

    def sync(self, observer: Observer | None = None) -> SyncReport:
        """Wait for the lock, then take in everything."""
        with self.exclusively():
            report = self._execute(self.plan(retry=True), observer)
            self._upgrade(observer=observer)
        return report._replace(gaps=report.gaps + self.embed())

    def embed(self, is_stopped: Callable[[], bool] = lambda: False) -> list[Gap]:
        """Give vectors to all that is indexed, if the search mode uses them. Needs no sync lock."""
        return self._embedding.finish(is_stopped) if self._embedding else []

    def take(self, files: list[Source], observer: Observer | None = None) -> SyncReport:
        """Take in only these files, which discovery does not find. The report has only their gaps."""
        with self.exclusively():
            report = self._execute(SyncPlan(files, [], None, is_asked_for=True), observer)
        paths = {source.path for source in files}
        return report._replace(gaps=[gap for gap in report.gaps if gap.path in paths])

    def catch_up(self, timeout: float, observer: Observer | None = None, is_brief: bool = True) -> list[str]:
        """Sync if anything changed. Returns warnings instead of failing or waiting long.

        One that `is_brief` takes only a small step of an upgrade, since an answer waits for it.
        """
        if self._archive.is_read_only:
            return [_READ_ONLY]
        try:
            with self._archive.reading() as db:
                is_upgrading = self._is_upgrading(db)
                is_behind = is_upgrading or queue.backlog_bytes(db) or indexed_notes.stale(db)
                is_level = not (is_behind or self._is_outdated(db) or self._rules_changed(db))
                revision = get_meta(db, "revision")
            plan = self.plan() if is_level else None
            if plan and plan.is_empty:
                return []
            with self.lock(0 if is_upgrading else timeout) as held:
                if not held:
                    return [self._busy()]
                self._prepare()
                with self._archive.reading() as db:
                    is_overtaken = get_meta(db, "revision") != revision
                plan = self.plan() if plan is None or is_overtaken else plan
                if is_put_off := is_brief and is_upgrading and plan.is_bulk:
                    plan = SyncPlan([], [], None, plan.notes)
                self._execute(plan, observer)
                self._upgrade(is_brief, observer)
                self._has_just_upgraded = is_upgrading
                if is_put_off:
                    return [_PUT_OFF]
        except ThreadkeepError as error:
            return [f"Could not catch up, so the newest messages may be missing: {error}"]
        return []

    def is_upgrade_waiting(self) -> bool:
        """Whether an upgrade has more to do, and no process is at work on it."""
        if not self._has_just_upgraded:
            return False
        with self.lock(0) as held, self._archive.reading() as db:
            return held and self._is_upgrading(db)

    def rest(self) -> None:
        """Give back the memory that an idle process does not need. The index reopens by itself."""
        self._index.close()
        self._archive.drop_caches()
        release_memory()

    def wrote(self) -> None:
        """Note that this process has added to the ledger or saved a checkpoint."""
        self._has_written = True

    def notes_changed(self, paths: list[str]) -> None:
        """Note that these notes were saved. It never fails: any catch-up would find them by itself."""
        try:
            with self._archive.writing(QUIET_SECONDS) as db:
                indexed_notes.mark_stale(db, paths)
        except StoreError:
            self._written_notes.update(paths)

    def settle(self) -> list[str]:
        """Index what was handed to threadkeep itself, so that it is found at once. Reads no agent's file.

        It also takes a step of an upgrade that leaves history unsearchable, unless a catch-up just did.
        """
        has_just_upgraded, self._has_just_upgraded = self._has_just_upgraded, False
        with self._archive.reading() as db:
            is_due = bool(self._has_written or self._written_notes or indexed_notes.stale(db))
            is_due = is_due or 0 < queue.waiting_bytes(db) < BULK_BYTES
            is_forgetting = get_meta(db, FORGETTING) is not None
            is_unindexed = self._is_of_earlier_release(db) or versions.unindexed(db)
            timeout = 0 if is_unindexed or get_meta(db, "backlog") else _SETTLE_SECONDS
        upgrades = is_unindexed and not has_just_upgraded
        if not (is_due or upgrades) or is_forgetting or self._archive.is_read_only:
            return []
        try:
            with self.lock(timeout) as held:
                if not held:
                    return [self._busy()] if is_due else []
                self._has_written = False
                self._prepare()
                with self._archive.reading() as db:
                    changed, unread = (
                        sources.unsynced(db, self.discover(()).sources),
                        get_meta(db, "backlog", 0),
                    )
                self._execute(SyncPlan(changed, [], None), None, unread)
                if upgrades:
                    self._upgrade(is_brief=True)
        except ThreadkeepError as error:
            return [f"Could not index the latest writes: {error}"]
        return []

    def rebuild(self, observer: Observer | None = None, damaged: int | None = None) -> SyncReport:
        """Remake all that is derived. With `damaged`, only if that generation is still current."""
        with self.lock():
            with self._archive.reading() as db:
                is_needed = damaged in (None, generation_of(db))
                masker = Masker(self._settings.secret_patterns) if damaged is None else self.masker(db)
            if is_needed:
                self._start_over(masker)
            report = self._execute(SyncPlan([], [], None), observer)
        # Damage is noticed by a search, which must not wait for vectors.
        return report._replace(gaps=report.gaps + self.embed()) if damaged is None else report

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Keep every other sync out, for work on the archive itself."""
        with self.lock():
            self._prepare()
            yield

    def remake(self, observer: Observer | None = None) -> SyncReport:
        """Within `exclusively`: rebuild, leaving no earlier generation of the index behind."""
        with self._archive.reading() as db:
            masker = self.masker(db)
        self._start_over(masker)
        return self._execute(SyncPlan([], [], None), observer)

    def masker(self, db: Connection) -> Masker:
        return patterns.masker(db, self._settings)

    def _busy(self) -> str:
        holder = holder_of(self._archive.lock_path("sync"))
        return f"Some messages may be missing, as {holder} is still importing."

    @contextmanager
    def lock(self, timeout: float | None = None) -> Iterator[bool]:
        """Take the store's one lock for syncing. Yields False if `timeout` seconds pass first."""
        try:
            with locked(self._archive.lock_path("sync"), timeout) as held:
                yield held
        except OSError as error:
            cause = f"Cannot write to {self._settings.store}: {error.strerror}"
            raise StoreError(
                cause, "Check its permissions and its disk; nothing already kept is lost"
            ) from error

    def _prepare(self) -> None:
        with self._archive.reading() as db:
            if get_meta(db, "derivation", 0) > DERIVATION:
                raise StoreError(
                    "A newer threadkeep made this store's index", "Restart with it, or run `rebuild`"
                )
            masker, rules_changed = self.masker(db), self._rules_changed(db)
            keeps_rows = self._is_of_earlier_release(db) and not self._has_new_patterns(db)
            is_outdated = self._is_outdated(db) or self._is_damaged(db)
        if keeps_rows:
            self._start_reindexing()
        elif is_outdated:
            self._start_over(masker)
        if rules_changed:
            with self._archive.writing() as db:
                sources.reconsider_exclusions(db)

    def _upgrade(self, is_brief: bool = False, observer: Observer | None = None) -> None:
        """Apply a newer release to old history, once all that is new is searchable."""
        with self._archive.reading() as db:
            if not versions.outdated_clients(db) or queue.backlog_bytes(db):
                return
            masker, folder = self.masker(db), self._index.folder(generation_of(db))
            has_vectors = os.path.isdir(f"{folder}/vectors") and not versions.unindexed(db)
        from threadkeep.sync.derive import Deriver
        from threadkeep.sync.upgrade import derive_outdated

        # Vectors go by the numbers of messages, and only a whole generation is dropped.
        if has_vectors:
            if is_brief:
                return
            self._start_reindexing()
        with closing(
            Deriver(self._archive, self._index, masker, 0 if is_brief else self._workers)
        ) as deriver:
            derive_outdated(self._archive, deriver, is_brief, observer)
        self._execute(SyncPlan([], [], None), None)

    def _is_upgrading(self, db: Connection) -> bool:
        return self._is_of_earlier_release(db) or bool(versions.outdated_clients(db))

    def _is_of_earlier_release(self, db: Connection) -> bool:
        """A derivation of 0 means instead that records have changed, so no derived row holds."""
        return bool(0 < get_meta(db, "derivation", 0) < DERIVATION)

    def _has_new_patterns(self, db: Connection) -> bool:
        return bool(set(self._settings.secret_patterns) - set(patterns.stored(db)))

    def _is_outdated(self, db: Connection) -> bool:
        is_old = get_meta(db, "derivation", 0) < DERIVATION
        return is_old or self._has_new_patterns(db) or not self._index.exists(db)

    def _is_damaged(self, db: Connection) -> bool:
        try:
            self._index.searcher(db)
        except IndexDamaged:
            return True
        return False

    def _rules_changed(self, db: Connection) -> bool:
        """Whether files that were left out may be wanted now."""
        rules = exclusion_rules(self._settings)
        return get_meta(db, "exclusions", rules) != rules and sources.has_exclusions(db)

    def _start_over(self, masker: Masker) -> None:
        masker.mask("")  # A pattern that cannot be used must fail before anything is cleared.
        with self._archive.writing() as db:
            queue.requeue_all(db)
            self._index.start_generation(db)
            set_meta(db, "derivation", DERIVATION)
            patterns.save(db, masker)
        with self._archive.reading() as db:
            self._index.remove_others(db)

    def _start_reindexing(self) -> None:
        from threadkeep.sync.upgrade import start_reindexing

        with self._archive.writing() as db:
            start_reindexing(db, self._index)
            set_meta(db, "derivation", DERIVATION)
        with self._archive.reading() as db:
            self._index.remove_others(db)

    def _execute(self, plan: SyncPlan, observer: Observer | None, unread: int = 0) -> SyncReport:
        # A search that finds nothing new should not pay for these imports.
        from threadkeep.sync.derive import Deriver
        from threadkeep.sync.execution import Execution

        with self._archive.reading() as db:
            masker = self.masker(db)
        self._index_notes(plan.notes, masker)
        with closing(Deriver(self._archive, self._index, masker, self._workers)) as deriver:
            report = Execution(self._settings, self._archive, deriver, plan, unread, observer).run()
        with self._archive.reading() as db:
            has_healed = not get_meta(db, "derivation")
        return report._replace(gaps=self.remake(observer).gaps) if has_healed else report

    def _index_notes(self, changed: Sequence[str], masker: Masker) -> None:
        written = set(self._written_notes)
        self._written_notes -= written
        if changed or written:
            with self._archive.writing() as db:
                indexed_notes.mark_stale(db, {*changed, *written})
        with self._archive.reading() as db:
            is_due = indexed_notes.stale(db)
        if is_due:
            from threadkeep.sync.notes import index_notes

            index_notes(self._settings, self._archive, self._index, masker)
