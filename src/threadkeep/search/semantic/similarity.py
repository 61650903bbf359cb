"""How near in meaning each message is to a query, alone and with its neighbours."""

import numpy as np

from threadkeep.base.model import ROLES
from threadkeep.search.selection import Selection
from threadkeep.search.semantic.embedder import Floats
from threadkeep.search.semantic.table import Table
from threadkeep.tuples import NamedTuple

_NEIGHBOURS = {-2: 0.25, -1: 0.5, 1: 0.25, 2: 0.25}
_NEAREST = 24
_RELATED = 0.2  # Every query has nearest vectors. Below this cosine they are not about it.
_CLOSE = 0.4


class Nearness(NamedTuple):
    """Both are relative to the best of the selection."""

    alone: float
    with_neighbours: float


class Similarity:
    def __init__(self, table: Table, query: Floats, selection: Selection) -> None:
        self._turns = turns = table.turns
        cosines = table.cosines(query)
        nearby = cosines.copy()
        for step, weight in _NEIGHBOURS.items():
            nearby += weight * np.roll(cosines, -step) * (np.roll(turns, -step) == turns + step)
        chosen = (table.times >= selection.since) & (table.times <= selection.until)
        if selection.roles:
            chosen &= np.isin(table.roles, [ROLES.index(role) for role in selection.roles])
        if selection.rows is not None:
            chosen &= np.isin(turns >> 32, list(selection.rows))
        self._chosen, self._nearby = chosen, nearby
        self._relative = [
            np.maximum(signal, 0) / signal.max(where=chosen, initial=_CLOSE) for signal in (cosines, nearby)
        ]

    def nearest(self) -> list[int]:
        """The turns within the selection that are worth ranking even if they hold no word of the query."""
        related = np.flatnonzero(self._chosen & (self._nearby >= _RELATED))
        if len(related) > _NEAREST:
            related = related[np.argpartition(-self._nearby[related], _NEAREST)[:_NEAREST]]
        return list(map(int, self._turns[related]))

    def of(self, turn: int) -> Nearness | None:
        """A message's nearness, or None if it has no vector."""
        position = int(self._turns.searchsorted(turn))
        if position == len(self._turns) or self._turns[position] != turn:
            return None
        return Nearness(*(float(signal[position]) for signal in self._relative))
