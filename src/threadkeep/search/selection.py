"""Which messages a search may find."""

from collections.abc import Mapping

from threadkeep.tuples import NamedTuple

ALL_TIME = (0, 1 << 62)


class FilterValue(NamedTuple):
    name: str
    value: str


class Selection(NamedTuple):
    """Filters and a scope, worked out. `rows` is None for every session. Both times are inclusive.

    On a hub, `groups` has those that the user may see, each with its number of documents.
    `unknown` has the projects, branches and models that the scope has no history of.
    """

    rows: set[int] | None
    roles: tuple[str, ...] = ()  # Empty for every role.
    since: int = ALL_TIME[0]
    until: int = ALL_TIME[1]
    groups: Mapping[int, int] | None = None
    unknown: tuple[FilterValue, ...] = ()

    def has(self, row: int) -> bool:
        return self.rows is None or row in self.rows

    def has_role(self, role: str) -> bool:
        return not self.roles or role in self.roles

    @property
    def is_timeless(self) -> bool:
        return (self.since, self.until) == ALL_TIME
