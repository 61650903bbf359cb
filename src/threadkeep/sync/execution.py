"""Carrying out a plan: its files are kept step by step, and what is kept is derived between the steps."""

from threadkeep.archive import gaps, queue, sources
from threadkeep.archive.database import Archive, paused, set_meta
from threadkeep.base.errors import StoreError
from threadkeep.base.model import SyncReport, size_text
from threadkeep.base.settings import Settings
from threadkeep.fs.private import free_bytes
from threadkeep.sync.batches import Batches, Observer
from threadkeep.sync.derive import Deriver
from threadkeep.sync.plan import BULK_BYTES, SyncPlan, exclusion_rules
from threadkeep.sync.recency import newest_first

_STEP_BYTES = 4 << 20


class Execution:
    def __init__(
        self,
        settings: Settings,
        archive: Archive,
        deriver: Deriver,
        plan: SyncPlan,
        unread: int,
        observer: Observer | None,
    ) -> None:
        """`unread` counts bytes on disk that are known to be waiting, and are not in the plan."""
        plan, recent = newest_first(plan)
        self._settings, self._archive, self._deriver, self._plan = settings, archive, deriver, plan
        with archive.reading() as db:
            queued = queue.waiting_bytes(db)
        self._batches = Batches(deriver, queued, plan.size + unread, recent, observer)

    def run(self) -> SyncReport:
        batches = self._batches
        if batches.derive():
            self._ingest()
        batches.finish()
        self._adopt_nested()
        with self._archive.reading() as db:
            return SyncReport(batches.files, batches.new_bytes, self._deriver.messages, gaps.open_gaps(db))

    def _ingest(self) -> None:
        from threadkeep.sync.ingest import Ingest

        plan, batches = self._plan, self._batches
        if plan._replace(notes=()).is_empty:
            return
        self._require_room()
        with self._archive.writing() as db:
            sources.mark_gone(db, plan.gone)
            set_meta(db, "exclusions", exclusion_rules(self._settings))
            if batches.unread > BULK_BYTES and len(plan.changed) > 1:
                set_meta(db, "backlog", batches.unread)  # Others should answer now, and say so.
            if plan.gaps is not None:
                gaps.replace_skipped(db, plan.gaps)
            ingest, step = Ingest(db, self._settings, plan, self._deriver.keep_at_hand), 0
            for source in plan.changed:
                taken = 0
                for size in ingest.take(source):
                    batches.took(size, max(min(size, source.size - taken), 0))
                    taken, step = taken + size, step + size
                    if step >= _STEP_BYTES:
                        step = 0
                        with paused(db):
                            goes_on = batches.derive(has_other_work=True)
                            self._require_room()
                        if not goes_on:
                            return
                batches.took(0, max(source.size - taken, 0))
                batches.files += 1
        batches.derive()

    def _require_room(self) -> None:
        batches = self._batches
        free, reserve = free_bytes(self._settings.store), self._settings.min_free_mb * 1_000_000
        if free < reserve and batches.unread:
            batches.derive()
            batches.finish()
            raise StoreError(
                f"Stopped with {size_text(batches.unread)} unread: the disk has only {size_text(free)} free",
                "Free some space, move the store with THREADKEEP_HOME, or lower `min_free_mb`",
            )

    def _adopt_nested(self) -> None:
        """Once every file has been read, it is known which sub-agents have none."""
        with self._archive.reading() as db:
            if queue.backlog_bytes(db) or not db.execute("SELECT 1 FROM nested").fetchone():
                return
        from threadkeep.sync.nested import adopt_nested

        for _ in adopt_nested(self._archive, self._deriver.keep_at_hand):
            self._batches.derive(has_other_work=True)
        self._batches.derive()
        self._batches.finish()
