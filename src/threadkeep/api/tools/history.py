"""The tools that search, read and list past sessions."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from types import GenericAlias
from typing import Any, Literal, TypeVar

from pydantic import Field, create_model

from threadkeep.api.recall import Recall
from threadkeep.api.tools.agent import AnyCaller, SharedTool
from threadkeep.base.errors import BadRequest
from threadkeep.search.filters import FILTERS, LISTING_FILTERS, Filter, Filters
from threadkeep.search.request import Sort

_MOST = 100
_Tool = TypeVar("_Tool", bound="_Narrowed")


class HistoryTool(SharedTool):
    """A tool that needs nothing but a `Recall`, so the librarian's model can call it too."""

    @abstractmethod
    def answer(self, recall: Recall) -> str: ...

    def run(self, caller: AnyCaller) -> str:
        return self.answer(caller.recall())


class _Narrowed(HistoryTool):
    offset: int = Field(0, ge=0, le=10_000)
    all_projects: bool = Field(False, description="Look beyond the current project.")

    def filters(self) -> Filters:
        # Models fill in optional arguments with empty strings.
        return Filters.of(**{name: getattr(self, name, None) or None for name in Filters._fields})


def _taking(filters: Iterable[Filter]) -> Callable[[type[_Tool]], type[_Tool]]:
    """A decorator that gives a tool an optional argument for each of these filters: a value, or a list."""
    fields: dict[str, Any] = {
        each.name: (
            each.type | GenericAlias(list, each.type) if each.is_repeatable else each.type,
            Field(None, description=each.description),
        )
        for each in filters
        if each.is_for_agents
    }
    return lambda tool: create_model(tool.__name__, __base__=tool, __doc__=tool.__doc__, **fields)


@_taking(FILTERS)
class MemoryRecall(_Narrowed):
    """Search every past session of the user's AI agents, this one's compacted part included:
    messages, commands and tool output. Use it before redoing work, or when the user mentions
    something that you cannot see."""

    tool_name = "memory_recall"

    query: str = Field(
        description='Words or a question; a "quoted phrase" is required. A pasted error gives its fix, '
        "path:line or a commit why it was written, `versions PATH [N]` a file's past states."
    )
    limit: int = Field(8, ge=1)
    sort: Sort = Field("best", description="newest: the good matches, the latest first.")

    def answer(self, recall: Recall) -> str:
        return recall.answer(
            self.query, min(self.limit, _MOST), self.offset, self.filters(), self.all_projects, self.sort
        )


class MemoryRead(HistoryTool):
    """Read a hit in full with the messages around it, or page through a session."""

    tool_name = "memory_read"

    ref: str = Field(description="A hit's ref, a session's id, key or title, or a note's title.")
    context: int = Field(3, ge=0, description="Messages on each side of a hit.")
    offset: int = Field(0, ge=0, description="Messages of a session to skip.")
    start: int = Field(0, ge=0, description="Characters of a long message to skip.")

    def answer(self, recall: Recall) -> str:
        return recall.read(self.ref, min(self.context, _MOST), self.offset, self.start)


@_taking(LISTING_FILTERS)
class MemoryBrowse(_Narrowed):
    """List past sessions, the most recent first, or the notes, or get an overview of this project."""

    tool_name = "memory_browse"

    limit: int = Field(20, ge=1)
    subagents: bool = False
    what: Literal["sessions", "notes", "overview"] = Field(
        "sessions",
        description="overview: notes, commands that work, unfinished work. Only sessions take filters.",
    )

    def answer(self, recall: Recall) -> str:
        return recall.browse(self.limit, self.offset, self.filters(), self.all_projects, self.subagents)

    def run(self, caller: AnyCaller) -> str:
        if self.what == "sessions":
            return super().run(caller)
        if self.filters() != Filters.of():
            raise BadRequest("Only sessions are listed with filters", "Leave them out, or use memory_recall")
        if self.what == "overview":
            return caller.overview()
        recall = caller.recall()
        notes, total = caller.current_notes(self.all_projects, self.offset + self.limit)
        return recall.list_notes(notes[self.offset :][: self.limit], self.offset, total)


TOOLS: tuple[type[HistoryTool], ...] = (MemoryRecall, MemoryRead, MemoryBrowse)
