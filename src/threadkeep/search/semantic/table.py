"""The vectors in memory. Comparing a query with all of them is fast enough to need no index."""

import threading

import numpy as np
from numpy.typing import NDArray

from threadkeep.search.semantic.embedder import Floats, unit
from threadkeep.search.semantic.errors import SemanticUnavailable
from threadkeep.search.semantic.store import Block, VectorStore
from threadkeep.tuples import NamedTuple

_SEGMENT_ROWS = 4096
_SMALL_HISTORY = 20  # The mean of fewer vectors than this says more about them than about the model.


class _Segment(NamedTuple):
    labels: NDArray[np.int64]
    vectors: Floats
    total: Floats


class Table:
    """A snapshot. `turns`, `times`, `roles` and what `cosines` returns are all in the order of turns."""

    def __init__(self, segments: list[_Segment]) -> None:
        self._segments = segments
        labels = np.concatenate([segment.labels for segment in segments])
        self._order = np.argsort(labels[:, 0])
        self.turns, self.times, self.roles = np.ascontiguousarray(labels[self._order].T)
        # What all of a history has in common tells nothing apart, so it is taken out.
        totals = np.stack([segment.total for segment in segments])
        self._mean = totals.sum(0) / np.float32(len(labels) + _SMALL_HISTORY)
        self._shared = self._products(self._mean)
        self._lengths = np.sqrt(np.maximum(1 - 2 * self._shared + self._mean @ self._mean, 1e-6))
        self._lengths[self._shared == 0] = np.inf  # A text with no words is like nothing.

    def cosines(self, query: Floats) -> Floats:
        _require_one_width({len(query), len(self._mean)})
        query = unit(query - self._mean)
        return np.asarray((self._products(query) - query @ self._mean) / self._lengths)

    def _products(self, vector: Floats) -> Floats:
        return np.concatenate([segment.vectors @ vector for segment in self._segments])[self._order]


class Tables:
    """Follows a store, reading only the blocks that are new."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._state: tuple[int, ...] = ()
        self._table: Table | None = None
        self._start("")

    def current(self, store: VectorStore) -> Table | None:
        with self._lock:
            if store.path != self._path:
                self._start(store.path)
            if (state := store.state()) != self._state:
                self._extend(store.blocks(self._last_block))
                segments = self._segments + [_joined(notes) for notes in [store.notes()] if notes]
                _require_one_width({len(segment.total) for segment in segments})
                self._table, self._state = Table(segments) if segments else None, state
            return self._table

    def _start(self, path: str) -> None:
        self._path, self._last_block = path, 0
        self._segments: list[_Segment] = []
        self._tail: list[Block] = []
        self._state, self._table = (), None

    def _extend(self, blocks: list[Block]) -> None:
        """Add blocks. Only the last segment is remade, so a new message costs no copy of all the rest."""
        segments, tail, rows = self._segments[: -1 if self._tail else None], [], 0
        for block in self._tail + blocks:
            tail.append(block)
            if (rows := rows + len(block.labels)) >= _SEGMENT_ROWS:
                segments.append(_joined(tail))
                tail, rows = [], 0
        self._segments, self._tail = segments + ([_joined(tail)] if tail else []), tail
        self._last_block = blocks[-1].id if blocks else self._last_block


def _joined(blocks: list[Block]) -> _Segment:
    _require_one_width({block.vectors.shape[1] for block in blocks})
    vectors = unit(np.concatenate([block.vectors for block in blocks], dtype=np.float32))
    return _Segment(
        labels=np.concatenate([block.labels for block in blocks]), vectors=vectors, total=vectors.sum(0)
    )


def _require_one_width(widths: set[int]) -> None:
    if len(widths) > 1:
        raise SemanticUnavailable("The model's vectors have changed in size", "Run `threadkeep rebuild`")
