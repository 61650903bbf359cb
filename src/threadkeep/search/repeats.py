"""Telling when many matches are one thing said again and again, as a scheduled job does."""

from collections.abc import Callable
from typing import Protocol

from threadkeep.search.query import Parsed
from threadkeep.search.retrieval import Candidate

_FEWEST = 3
_FEWEST_WORDS = 6
_SHORTEST_INTERVAL_MS = 4 * 60_000


class Said(Protocol):
    @property
    def fingerprint(self) -> int: ...
    @property
    def time(self) -> int: ...


class Repeats:
    """Messages are alike if they differ only in words that hold a digit."""

    def __init__(self, by_id: Callable[[int], Said | None], query: Parsed) -> None:
        self._by_id = by_id
        # A quoted phrase asks for every place that has it.
        self._is_on = not query.has_phrase
        self._groups: dict[int, list[Candidate]] = {}
        self._shown: set[int] = set()

    def note(self, page: list[Candidate]) -> None:
        for candidate in page if self._is_on else ():
            if candidate.likeness:
                self._groups.setdefault(candidate.likeness, []).append(candidate)

    def is_shown(self, candidate: Candidate) -> bool:
        return candidate.likeness in self._shown

    def stands_for_many(self, candidate: Candidate) -> bool:
        """Whether a match stands for many alike. If so, the others are hidden from now on."""
        group = self._groups.get(candidate.likeness, [])
        if len(group) >= _FEWEST and (self._is_scheduled(group) or self._is_identical(group)):
            self._shown.add(candidate.likeness)
        return self.is_shown(candidate)

    def _is_scheduled(self, group: list[Candidate]) -> bool:
        """Numbered lines in quick succession, or short ones, are a list whose numbers matter."""
        times = [candidate.time for candidate in group]
        return group[0].words >= _FEWEST_WORDS and max(times) - min(times) >= _SHORTEST_INTERVAL_MS * (
            len(group) - 1
        )

    def _is_identical(self, group: list[Candidate]) -> bool:
        """Copies that keep their time were inherited, and were said only once."""
        rows = [row for candidate in group if (row := self._by_id(candidate.id))]
        return len({row.fingerprint for row in rows}) == 1 and len({row.time for row in rows}) >= _FEWEST
