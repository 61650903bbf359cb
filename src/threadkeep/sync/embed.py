"""Keeping the vectors level with the index: notes first, then sessions, the newest first.

This has a lock of its own and only reads the archive, so it never holds up a sync. Each batch is
stored with the position that it reached, so it can stop anywhere.
"""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from threadkeep.archive import versions
from threadkeep.archive.database import Archive, Connection, get_meta
from threadkeep.base.masking import Masker
from threadkeep.base.model import Gap
from threadkeep.base.settings import Settings
from threadkeep.fs.locks import locked
from threadkeep.search.index import generation_of
from threadkeep.search.semantic.errors import SemanticUnavailable
from threadkeep.search.semantic.state import QUERY_TIMEOUT, Semantic

if TYPE_CHECKING:
    from threadkeep.search.semantic.backlog import Backlog

_TOP_UP_SECONDS = 0.5
_BATCH_TIMEOUT = 120.0
_LOCK_TIMEOUT = 0.2


class VectorSync:
    """Embeds what the index has and the vectors lack."""

    def __init__(self, settings: Settings, archive: Archive, masker: Callable[[Connection], Masker]) -> None:
        self._settings, self._archive, self._masker = settings, archive, masker
        self._level: tuple[int, int] | None = None
        self.semantic = Semantic(settings, self._top_up)

    def finish(self, is_stopped: Callable[[], bool] = lambda: False) -> list[Gap]:
        """Fetch the models and embed everything. A model that cannot be had is a gap."""
        models = self.semantic.models
        name = models.embedder_name
        try:
            models.embedder(may_download=True)
            while not (is_stopped() or self._work(is_stopped, _LOCK_TIMEOUT, _BATCH_TIMEOUT)):
                continue
            if self.semantic.is_deep and not is_stopped():
                name = models.reranker_name
                models.fetch_reranker()
        except SemanticUnavailable as error:
            return [Gap(client="", path=name, cause=error.cause, remedy=error.remedy)]
        return []

    def _top_up(self) -> list[str]:
        deadline, remedy = time.monotonic() + _TOP_UP_SECONDS, "Run `threadkeep sync` to finish."
        try:
            if self._work(lambda: time.monotonic() > deadline, 0, QUERY_TIMEOUT):
                return []
        except SemanticUnavailable as error:
            remedy = str(error)
        with self._archive.reading() as db:
            missing = self._backlog(db).described()
        return [f"Only keywords can find what is not embedded yet, in {missing}. {remedy}"] if missing else []

    def _work(self, is_stopped: Callable[[], bool], lock_timeout: float, timeout: float) -> bool:
        """Whether everything is embedded now."""
        with self._archive.reading() as db:
            if versions.unindexed(db):  # Vectors go by the numbers of messages, which an upgrade may change.
                return True
            state = generation_of(db), get_meta(db, "revision", 0)
            if state == self._level or not self._backlog(db).has_work:
                self._level = state
                return True
        with self._lock(lock_timeout) as held:
            if not held:
                return False
            with self._archive.reading() as db:
                backlog = self._backlog(db)
            while backlog.has_work:
                if is_stopped() or not self._embed_batch(backlog, timeout):
                    return False
        return True

    def _embed_batch(self, backlog: "Backlog", timeout: float) -> bool:
        """Embed one batch. Returns False if a rebuild has made the backlog pointless."""
        with self._archive.reading() as db:
            if generation_of(db) != backlog.generation or versions.unindexed(db):
                return False
            embed = backlog.next_batch(db, self._masker(db))
        try:
            embed(timeout)
        except SemanticUnavailable:
            if not self._is_overtaken(backlog):
                raise
        return not self._is_overtaken(backlog)

    def _is_overtaken(self, backlog: "Backlog") -> bool:
        """Whether a rebuild came first. If so its old folder goes, as it may stand for forgotten text."""
        with self._archive.reading() as db:
            if generation_of(db) == backlog.generation:
                return False
        shutil.rmtree(f"{self._settings.store}/index/{backlog.generation}", ignore_errors=True)
        return True

    def _backlog(self, db: Connection) -> "Backlog":
        from threadkeep.search.semantic.backlog import Backlog

        return Backlog(db, self._settings, self.semantic.models.embedder())

    @contextmanager
    def _lock(self, timeout: float) -> Iterator[bool]:
        try:
            with locked(self._archive.lock_path("embed"), timeout) as held:
                yield held
        except OSError as error:
            cause = f"Cannot write to {self._settings.store}: {error.strerror}"
            raise SemanticUnavailable(cause, "Check its permissions and its disk") from error
