"""Forgetting, in an order that a crash cannot undo: the archive, the files, the index, the free pages."""

import json
from collections.abc import Collection

from threadkeep.archive.database import FORGETTING, Archive, get_meta
from threadkeep.archive.tombstones import Tombstones
from threadkeep.config import Settings
from threadkeep.forget import database, files
from threadkeep.forget.adopt import adoption, unknown_part
from threadkeep.forget.plan import Request, make_plan
from threadkeep.model import Forgotten, SessionKey, now_milliseconds, to_datetime
from threadkeep.notes import listing
from threadkeep.notes.notebook import Notebook
from threadkeep.sync.batches import Observer
from threadkeep.sync.run import Syncer

_DAY_MS = 86_400_000


class Forgetter:
    def __init__(
        self, settings: Settings, archive: Archive, syncer: Syncer, observer: Observer | None = None
    ) -> None:
        self._settings, self._archive, self._syncer, self._observer = settings, archive, syncer, observer

    def forget(self, request: Request, dry_run: bool, is_expiry: bool = False) -> Forgotten:
        """An expiry spares the notes, and stays on this machine."""
        self.finish()
        self._syncer.sync(self._observer)  # What is on disk but not yet archived must go too.
        notes = () if is_expiry else Notebook(self._settings, self._syncer.notes_changed).all()
        with self._syncer.exclusively():
            with self._archive.reading() as db:
                plan = make_plan(db, self._settings, request, notes)
            plan.tombstones.is_expiry = is_expiry
            if not dry_run:
                with self._archive.writing() as db:
                    database.erase(db, plan)
                self._finish()
        if not dry_run:
            self._syncer.embed()
        return plan.summary

    def adopt(self, theirs: Tombstones, shared: Collection[SessionKey] = ()) -> Forgotten:
        """Forget what the user forgot on another machine, which has the `shared` sessions too."""
        with self._archive.reading() as db:
            if not (new := unknown_part(db, theirs, shared)):
                return Forgotten([], 0, [], [])
        notes = Notebook(self._settings, self._syncer.notes_changed).all()
        with self._syncer.exclusively():
            with self._archive.writing() as db:
                plan = adoption(db, new, notes)
                if new.texts or plan.emptied or plan.cut or plan.notes:
                    database.erase(db, plan)
                else:
                    new.save(db)
            self._finish()
        self._syncer.embed()
        return plan.summary

    def finish(self) -> None:
        """Complete a forgetting that was interrupted, if there is one."""
        with self._syncer.exclusively():
            self._finish()

    def apply_retention(self) -> None:
        """Each time costs a rebuild, so it waits until a whole day is overdue."""
        cutoff = now_milliseconds() - self._settings.retention_days * _DAY_MS
        with self._archive.reading() as db:
            is_due = db.execute("SELECT 1 FROM messages WHERE time < ?", (cutoff - _DAY_MS,)).fetchone()
        if is_due:
            self.forget(Request(until=to_datetime(cutoff)), dry_run=False, is_expiry=True)

    def _finish(self) -> None:
        with self._archive.reading() as db:
            left, tombstones = get_meta(db, FORGETTING), Tombstones.load(db)
        if left is None:
            return
        work = json.loads(left)
        files.erase(self._settings, tombstones, work.get("sessions", []), work.get("notes", []))
        self._syncer.notes_changed(list(listing.signatures(self._settings.notes_dir)))
        self._syncer.remake(self._observer)
        database.compact(self._archive)
