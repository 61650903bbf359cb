"""The tools that read concepts and past sessions."""

import re

from pydantic import Field

from threadkeep.base.errors import BadRequest
from threadkeep.librarian import layout
from threadkeep.librarian.ranking import ranked
from threadkeep.librarian.scoped_history import MESSAGE_REF, is_ref
from threadkeep.librarian.tools.base import Result, RunContext, Tool
from threadkeep.notes.display import masked
from threadkeep.search.filters import Filters

_HITS = 20
PAGE = 30_000
_MOST_FAULTS = 100


class SearchKnowledge(Tool):
    """Rank the concepts by a query's words. An empty query lists all that have a type or tags."""

    tool_name = "search_knowledge"

    query: str
    type: str = ""
    tags: list[str] = Field(default_factory=list)

    def run(self, context: RunContext) -> Result:
        found = ranked(context.concepts, self.query, _HITS, self.type, self.tags)
        output = [each.described() for each in found] or {
            "hits": [],
            "notice": "No concept has these words. Try others, or read a likely one from the layout.",
            "bundle_layout": layout.outline(context.concepts),
        }
        return Result(output, self.query, [each.concept.path for each in found])


class ReadConcept(Tool):
    """Read a concept's front matter and body."""

    tool_name = "read_concept"

    path: str = Field(description="Such as /apis/payments.md.")
    start: int = Field(0, ge=0, description="Characters of a long body to skip.")

    def run(self, context: RunContext) -> Result:
        note = context.concepts[self.path].note
        body, end = context.redactor.hide(note.body), self.start + PAGE
        output = {"path": note.path, "frontmatter": masked(note.fields, context.concepts.masker)}
        output["body"] = body[self.start : end]
        if end < len(body):
            output["notice"] = f"The body goes on: read it with start={end}."
        else:
            context.read_to_the_end.add(note.path)
        return Result(output, note.path, [note.path])


class ListDirectory(Tool):
    """Show the concepts as a tree, with their types and descriptions."""

    tool_name = "list_directory"

    path: str = Field("/", description="Only this directory.")

    def run(self, context: RunContext) -> Result:
        return Result(layout.outline(context.concepts, self.path), "", [])


class LintKnowledge(Tool):
    """List the concepts that none links to, and the links that lead nowhere."""

    tool_name = "lint_knowledge"

    def run(self, context: RunContext) -> Result:
        graph = context.concepts.graph()
        orphans = [{"path": each.path, "type": each.type, "title": each.title} for each in graph.orphans]
        broken = [{"path": source, "target": target} for source, target in graph.broken_links]
        output = {
            "conceptCount": len(context.concepts),
            "linkCount": len(graph.links),
            "orphans": orphans[:_MOST_FAULTS],
            "brokenLinks": broken[:_MOST_FAULTS],
            "healthy": graph.is_healthy,
        }
        return Result(output, "", [])


class MemoryRecall(Tool):
    """Search the past sessions of the user's AI agents: messages, commands and their output."""

    tool_name = "memory_recall"

    query: str = Field(description='Words, an identifier or an error. A "quoted phrase" is required.')
    project: str = Field("", description="Only this project, by its name or folder.")
    since: str = Field("", description="Such as 2026-03-14 or 7d.")
    until: str = ""
    offset: int = Field(0, ge=0, le=1000)

    def run(self, context: RunContext) -> Result:
        assert context.history
        filters = Filters(project=self.project or None, since=self.since or None, until=self.until or None)
        text = context.history.search(self.query, self.offset, filters)
        refs = re.findall(rf"^ref ({MESSAGE_REF}|note:.+?\.md) \|", text, re.M)
        return Result(context.concepts.masker.mask(text), self.query, refs)


class MemoryRead(Tool):
    """Read a hit of memory_recall in full, with the messages around it."""

    tool_name = "memory_read"

    ref: str
    start: int = Field(0, ge=0, description="Characters of a long message to skip.")

    def run(self, context: RunContext) -> Result:
        assert context.history
        if not is_ref(ref := self.ref.strip()):
            raise BadRequest(f"{ref[:100]!r} is not a ref", "Give the ref of a hit")
        return Result(context.concepts.masker.mask(context.history.read(ref, self.start)), ref, [ref])


READING: tuple[type[Tool], ...] = (SearchKnowledge, ReadConcept, ListDirectory, LintKnowledge)
RECALLING: tuple[type[Tool], ...] = (MemoryRecall, MemoryRead)
