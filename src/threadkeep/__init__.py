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
    Brief,
    Forgotten,
    Gap,
    Hit,
    Mail,
    Match,
    Message,
    Quote,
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
    "AsyncMemory",
    "AsyncNotebook",
    "AsyncSessionHandle",
    "AsyncToolbox",
    "Attribution",
    "BadRequest",
    "BadSetting",
    "Brief",
    "Conflict",
    "Edge",
    "FileVersion",
    "Fix",
    "FixStep",
    "Forgotten",
    "Gap",
    "Hit",
    "Issue",
    "Mail",
    "Match",
    "Memory",
    "Message",
    "NameTaken",
    "NotFound",
    "Note",
    "Notebook",
    "OutOfReach",
    "Quote",
    "Relative",
    "Restored",
    "Results",
    "Review",
    "Session",
    "SessionDay",
    "SessionHandle",
    "StoreError",
    "SyncReport",
    "ThreadkeepError",
    "Toolbox",
    "Transcript",
    "Unreachable",
    "UsageReport",
    "UsageRow",
    "Version",
    "WorkDone",
]

# Imported when first used: a hook imports this package too, and has no time for the search engine.
_LAZY = {
    "AsyncMemory": "api.asynchronous",
    "AsyncNotebook": "api.asynchronous",
    "AsyncSessionHandle": "api.asynchronous",
    "AsyncToolbox": "api.asynchronous",
    "Attribution": "work.results",
    "Edge": "notes.check",
    "FileVersion": "work.results",
    "Fix": "work.results",
    "FixStep": "work.results",
    "Issue": "notes.check",
    "Memory": "api.memory",
    "Note": "notes.note",
    "Notebook": "notes.notebook",
    "Restored": "continuity.export.restore",
    "Review": "notes.check",
    "SessionDay": "activity.results",
    "SessionHandle": "api.handle",
    "Toolbox": "api.toolbox",
    "UsageReport": "activity.results",
    "UsageRow": "activity.results",
    "Version": "notes.versions",
    "WorkDone": "activity.results",
}

if TYPE_CHECKING:
    from threadkeep.activity.results import SessionDay, UsageReport, UsageRow, WorkDone
    from threadkeep.api.asynchronous import AsyncMemory, AsyncNotebook, AsyncSessionHandle, AsyncToolbox
    from threadkeep.api.handle import SessionHandle
    from threadkeep.api.memory import Memory
    from threadkeep.api.toolbox import Toolbox
    from threadkeep.continuity.export.restore import Restored
    from threadkeep.notes.check import Edge, Issue, Review
    from threadkeep.notes.note import Note
    from threadkeep.notes.notebook import Notebook
    from threadkeep.notes.versions import Version
    from threadkeep.work.results import Attribution, FileVersion, Fix, FixStep
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
