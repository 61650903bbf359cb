"""What `usage` and `recap` answer."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple


class UsageRow(NamedTuple):
    """The tokens of one day, project, model, agent or session. The four counts do not overlap.

    `cost` is in dollars. It leaves out the `unpriced` tokens, and is None if all of them are.
    """

    name: str
    title: str | None
    calls: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    tokens: int
    cost: float | None
    unpriced: int


class UsageReport(NamedTuple):
    """`unpriced` has a row for each model whose price is not known. The `teammates`' calls count too."""

    by: str
    rows: list[UsageRow]
    totals: UsageRow
    unpriced: list[UsageRow]
    warnings: Sequence[str] = ()
    teammates: Sequence[str] = ()


class WorkDone(NamedTuple):
    """A request, and what had come of it by the end of one day. `ref` is the request's.

    `is_continued` if it was made on an earlier day, and `is_finished` if the agent had ended its turn.
    """

    goal: str
    outcome: str | None
    commits: list[str]
    files_changed: list[str]
    is_continued: bool
    is_finished: bool
    ref: str


class SessionDay(NamedTuple):
    """One session's work on one local day. Only its last day in the period has its `open_work`."""

    project: str | None
    day: date
    session: str
    client: str
    title: str | None
    work: list[WorkDone]
    open_work: list[str]
    author: str | None = None  # These two are set for what comes from a hub.
    machine: str | None = None


class SharedUsage(NamedTuple):
    """One model's calls within a quarter of an hour, at the prices of the machine that pushed them."""

    model: str | None
    calls: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_hour: int
    cost: float | None
