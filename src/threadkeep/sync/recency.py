"""Which of a plan's transcripts are of the newest day. Those are read first, and committed early."""

import re
from contextlib import suppress
from itertools import groupby

from threadkeep.formats.scan import Source
from threadkeep.formats.sources import Log
from threadkeep.formats.values import timestamp
from threadkeep.fs.private import open_regular
from threadkeep.sync.plan import SyncPlan, is_transcript

_DAY_MS = 86_400_000
_BUSIEST_DAY_BYTES = 32 << 20
_END_BYTES = 16 << 10
_TIME = rb'"(20\d\d-\d\d-\d\dT\d\d:\d\d)'


def newest_first(plan: SyncPlan) -> tuple[SyncPlan, int]:
    """The plan in that order, and the newest day's bytes. Side files follow all transcripts, however new."""
    times = {source.path: source.modified_ns // 1_000_000 for source in plan.changed if is_transcript(source)}
    day = _newest_day(plan, times)
    if len(day) > 1 and sum(source.size for source in day) > _BUSIEST_DAY_BYTES:
        # Copying or restoring a home makes all of its files look new.
        times |= {
            source.path: min(_last_time(source) or times[source.path], times[source.path]) for source in day
        }
        kinds = (list(sources) for _, sources in groupby(plan.changed, is_transcript))
        plan = plan._replace(
            changed=[one for kind in kinds for one in sorted(kind, key=lambda one: -times.get(one.path, 0))]
        )
        day = _newest_day(plan, times)
    return plan, sum(source.size for source in day)


def _newest_day(plan: SyncPlan, times: dict[str, int]) -> list[Source]:
    since = max(times.values(), default=0) - _DAY_MS
    return [source for source in plan.changed if times.get(source.path, since) > since]


def _last_time(source: Source) -> int | None:
    """The last that a log seems to state, at its end or else at its start. It only decides an order."""
    with suppress(OSError):
        if isinstance(source.format, Log):
            with open_regular(source.path) as file:
                for start in (max(source.size - _END_BYTES, 0), 0):
                    file.seek(start)
                    if stated := re.findall(_TIME, file.read(_END_BYTES)):
                        return timestamp(stated[-1].decode())
    return None
