"""The time zone of whoever is reading. It is this machine's, unless a request to a hub names another."""

from contextvars import ContextVar
from datetime import datetime, tzinfo

READER_ZONE: ContextVar[tzinfo | None] = ContextVar("READER_ZONE", default=None)


def now() -> datetime:
    """What the reader's clock shows, without a zone."""
    return datetime.now(READER_ZONE.get()).replace(tzinfo=None)


def zoned(moment: datetime) -> datetime:
    """A moment, taken as on the reader's clock unless it has a zone."""
    return moment if moment.tzinfo else moment.replace(tzinfo=READER_ZONE.get())
