"""One durable memory for all of a person's AI agents.

The names in ``__all__`` are the public API. Every module below this one is private.
"""

from threadkeep.errors import (
    AmbiguousName,
    BadRequest,
    BadSetting,
    NameTaken,
    NotFound,
    OutOfReach,
    StoreError,
    ThreadkeepError,
)
from threadkeep.memory import Memory
from threadkeep.model import (
    Forgotten,
    Gap,
    Hit,
    Mail,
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
]
