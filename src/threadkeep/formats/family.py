"""An agent's own rules on which of its sessions' edges stand."""

from collections.abc import Sequence
from typing import Protocol

from threadkeep.base.model import Gap, Relation
from threadkeep.formats.scan import Scan
from threadkeep.tuples import NamedTuple


class Ruling(NamedTuple):
    """One session as a walk of the files found it. Roots are siblings only within one `namespace`."""

    id: str
    path: str
    cwd: str | None
    started: int
    updated: int
    name: str | None
    relation: Relation
    parent: str | None
    depth: int
    namespace: str
    has_reach: bool
    is_rejected: bool


class Walk(NamedTuple):
    rulings: Sequence[Ruling] = ()
    faults: Sequence[Gap] = ()


class FamilyRules(Protocol):
    def walk(self, scans: list[Scan]) -> Walk:
        """Judge the sessions in these places. It returns the same object while nothing has changed."""
