"""The tools that read concepts and past sessions."""

import re

from pydantic import Field

from threadkeep.api.tools.history import MemoryRead, MemoryRecall
from threadkeep.librarian import layout
from threadkeep.librarian.ranking import ranked
from threadkeep.librarian.scoped_history import MESSAGE_REF
from threadkeep.librarian.tools.base import ConceptTool, Result, RunContext
from threadkeep.notes.display import masked

_HITS = 20
PAGE = 30_000
_MOST_FAULTS = 100


class SearchKnowledge(ConceptTool):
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
        return Result(output, summary=self.query, paths=[each.concept.path for each in found])


class ReadConcept(ConceptTool):
    """Read a concept's front matter and body."""

    tool_name = "read_concept"

    path: str = Field(description="Such as /apis/payments.md.")
    start: int = Field(0, ge=0, description="Characters of a long body to skip.")

    def run(self, context: RunContext) -> Result:
        note = (concept := context.concepts[self.path]).note
        body, end = context.redactor.hide(note.body), self.start + PAGE
        output = {"path": note.path, "frontmatter": masked(concept.fields, context.concepts.masker)}
        output["body"] = body[self.start : end]
        if end < len(body):
            output["notice"] = f"The body goes on: read it with start={end}."
        else:
            context.read_to_the_end.add(note.path)
        return Result(output, summary=note.path, paths=[note.path])


class ListDirectory(ConceptTool):
    """Show the concepts as a tree, with their types and descriptions."""

    tool_name = "list_directory"

    path: str = Field("/", description="Only this directory.")

    def run(self, context: RunContext) -> Result:
        return Result(layout.outline(context.concepts, self.path))


class LintKnowledge(ConceptTool):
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
        return Result(output)


def recalled(tool: MemoryRecall | MemoryRead, context: RunContext) -> Result:
    """Answer a call of a tool that agents have too."""
    assert context.history
    text = context.concepts.masker.mask(tool.answer(context.history))
    if isinstance(tool, MemoryRecall):
        refs = re.findall(rf"^ref ({MESSAGE_REF}|note:.+?\.md) \|", text, re.M)
        return Result(text, summary=tool.query, paths=refs)
    return Result(text, summary=tool.ref.strip(), paths=[tool.ref.strip()])


READING = (SearchKnowledge, ReadConcept, ListDirectory, LintKnowledge)
RECALLING = (MemoryRecall, MemoryRead)
