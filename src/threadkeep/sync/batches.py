"""When a long sync commits: soon at first, so that the newest history is searchable early."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from threadkeep.tuples import NamedTuple

if TYPE_CHECKING:
    from threadkeep.sync.derive import Deriver

_FIRST_BYTES = 8 << 20
# Each commit leaves an index segment, and eight of a size are merged, which is slow.
_LATER_BYTES = 96 << 20
_SLACK_BYTES = 512 << 10  # Chunks also hold what was observed of files, so they add up to a little more.


class Progress(NamedTuple):
    """Bytes read, bytes already searchable, and bytes in all."""

    done: int
    searchable: int
    total: int


# Told of progress. Returning True stops the sync, which keeps what it has done.
Observer = Callable[[Progress], bool | None]


class Batches:
    def __init__(
        self, deriver: "Deriver", queued: int, unread: int, recent: int, observer: Observer | None
    ) -> None:
        """The first `recent` bytes of those `unread` are wanted soon."""
        self._deriver, self._observer = deriver, observer
        self._queued = queued
        self._total = queued + unread
        self._recent = queued + recent + _SLACK_BYTES
        self._limit = min(self._recent, _FIRST_BYTES) if self._total > 2 * _FIRST_BYTES else _FIRST_BYTES
        self._uncommitted = self._searchable = 0
        self.unread = unread
        self.files = self.new_bytes = 0

    def took(self, new: int, passed: int) -> None:
        """`new` bytes were archived, and `passed` bytes of the plan are behind us."""
        self.new_bytes += new
        self._queued += passed if new else 0
        self.unread -= passed

    def derive(self, has_other_work: bool = False) -> bool:
        """Read what is queued. False once the observer has had enough.

        A caller that `has_other_work` is sent back to it while the workers are still reading.
        """
        for size in self._deriver.read_queue(waits=not has_other_work):
            self._queued = max(self._queued - size, 0)
            self._uncommitted += size
            if self._is_stopped():
                return False
            self._commit_if_full()
        if has_other_work:
            return not self._is_stopped()
        self._queued = 0
        return True

    def finish(self) -> None:
        self._deriver.commit(self.unread)

    @property
    def _done(self) -> int:
        return self._total - self.unread - self._queued

    def _is_stopped(self) -> bool:
        return bool(self._observer and self._observer(Progress(self._done, self._searchable, self._total)))

    def _commit_if_full(self) -> None:
        if self._uncommitted >= self._limit:
            self.finish()
            self._recent -= self._uncommitted
            self._uncommitted, self._searchable = 0, self._done
            self._limit = min(self._recent, _LATER_BYTES) if self._recent > 0 else _LATER_BYTES
