"""`retention_days`: a rule for what is old now, which leaves nothing in force once it is switched off."""

from threadkeep.archive.database import Archive, get_meta, set_meta
from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import DAY_MS
from threadkeep.base.model import now_milliseconds

JUMP_DAYS = 30

_CLOCK, _JUMPED = "clock", "clock_jumped"


def follow_rule(archive: Archive, days: int) -> None:
    """If the rule or the clock now spares some of what has expired, take back what the agents still have."""
    with archive.reading() as db:
        tombstones = table.load(db)
    if tombstones.under_retention(days) is not tombstones:
        with archive.writing() as db:
            table.end_retention(db)


def check_clock(archive: Archive) -> bool:
    """Note the time, and say whether to trust it. A clock that has leapt ahead must first hold for a day."""
    now = now_milliseconds()
    with archive.reading() as db:
        seen, jumped = get_meta(db, _CLOCK, 0), get_meta(db, _JUMPED, 0)
    is_trusted = not seen or now - seen <= JUMP_DAYS * DAY_MS or 0 < jumped <= now - DAY_MS
    if is_trusted and (jumped or abs(now - seen) > DAY_MS):
        with archive.writing() as db:
            set_meta(db, _CLOCK, now)
            set_meta(db, _JUMPED, 0)
    elif not is_trusted and not 0 < jumped <= now:
        with archive.writing() as db:
            set_meta(db, _JUMPED, now)
    return is_trusted
