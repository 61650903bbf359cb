"""One durable memory for all of a person's AI agents.

The names in ``__all__`` are the public API. Every module below this one is private.
"""

from typing import TYPE_CHECKING

from threadkeep.base.errors import (
    AmbiguousName,
    BadRequest,
    BadSetting,
    NameTaken,
    NotFound,
    OutOfReach,
    StoreError,
    ThreadkeepError,
    Unreachable,
)
from threadkeep.base.model import (
    Forgotten,
    Gap,
    Hit,
    Mail,
    Match,
    Message,
    Relative,
    Results,
    Session,
    SyncReport,
    Transcript,
)
from threadkeep.notes.errors import Conflict

__version__ = "0.1.0"

__all__ = [
    "AmbiguousName",
    "BadRequest",
    "BadSetting",
    "Conflict",
    "Forgotten",
    "Gap",
    "Hit",
    "Mail",
    "Match",
    "Memory",
    "Message",
    "NameTaken",
    "NotFound",
    "OutOfReach",
    "Relative",
    "Results",
    "Session",
    "StoreError",
    "SyncReport",
    "ThreadkeepError",
    "Transcript",
    "Unreachable",
]

if TYPE_CHECKING:
    from threadkeep.api.memory import Memory
else:

    def __getattr__(name: str) -> object:
        """A hook imports this package too, and has no time for the search engine."""
        if name != "Memory":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from threadkeep.api.memory import Memory

        return Memory

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
