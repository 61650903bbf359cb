"""The tools that the model calls. They are not offered over MCP."""

import posixpath
import re
from abc import abstractmethod
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic_core import from_json

from threadkeep.errors import BadRequest, faults_in
from threadkeep.librarian import layout
from threadkeep.librarian.concepts import Concepts
from threadkeep.librarian.draft import Draft
from threadkeep.librarian.llm.dialogue import Call, ToolSpec
from threadkeep.librarian.past import MESSAGE_REF, Past, is_ref
from threadkeep.librarian.ranking import ranked
from threadkeep.librarian.sections import with_section
from threadkeep.librarian.veil import Veil, without_markers
from threadkeep.masking import MASK
from threadkeep.model import Json
from threadkeep.notes.display import masked
from threadkeep.search.filters import Filters

_HITS = 20
_PAGE = 30_000
_MOST_FAULTS = 100


class Bench:
    """What one run works with. `past` is None if history is not for the model."""

    def __init__(self, concepts: Concepts, draft: Draft, past: Past | None) -> None:
        self.concepts, self.draft, self.past = concepts, draft, past
        self.veil = Veil(concepts.masker)
        self.read_to_the_end: set[str] = set()


class Result(NamedTuple):
    """`output` is for the model. The rest is for the trace."""

    output: Json
    summary: str
    paths: list[str]


class Tool(BaseModel):
    """A subclass's docstring describes it to the model, and its fields are the arguments."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    tool_name: ClassVar[str]
    writes: ClassVar[bool] = False

    @abstractmethod
    def run(self, bench: Bench) -> Result: ...

    @classmethod
    def spec(cls) -> ToolSpec:
        schema = cls.model_json_schema()
        return ToolSpec(cls.tool_name, " ".join(schema.pop("description").split()), _plain(schema, schema))


class SearchKnowledge(Tool):
    """Rank the concepts by a query's words. An empty query lists all that have a type or tags."""

    tool_name = "search_knowledge"

    query: str
    type: str = ""
    tags: list[str] = Field(default_factory=list)

    def run(self, bench: Bench) -> Result:
        found = ranked(bench.concepts, self.query, _HITS, self.type, self.tags)
        output = [each.described() for each in found] or {
            "hits": [],
            "notice": "No concept has these words. Try others, or read a likely one from the layout.",
            "bundle_layout": layout.outline(bench.concepts),
        }
        return Result(output, self.query, [each.concept.path for each in found])


class ReadConcept(Tool):
    """Read a concept's front matter and body."""

    tool_name = "read_concept"

    path: str = Field(description="Such as /apis/payments.md.")
    start: int = Field(0, ge=0, description="Characters of a long body to skip.")

    def run(self, bench: Bench) -> Result:
        note = bench.concepts[self.path].note
        body, end = bench.veil.hide(note.body), self.start + _PAGE
        output = {"path": note.path, "frontmatter": masked(note.fields, bench.concepts.masker)}
        output["body"] = body[self.start : end]
        if end < len(body):
            output["notice"] = f"The body goes on: read it with start={end}."
        else:
            bench.read_to_the_end.add(note.path)
        return Result(output, note.path, [note.path])


class ListDirectory(Tool):
    """Show the concepts as a tree, with their types and descriptions."""

    tool_name = "list_directory"

    path: str = Field("/", description="Only this directory.")

    def run(self, bench: Bench) -> Result:
        return Result(layout.outline(bench.concepts, self.path), "", [])


class LintKnowledge(Tool):
    """List the concepts that none links to, and the links that lead nowhere."""

    tool_name = "lint_knowledge"

    def run(self, bench: Bench) -> Result:
        graph = bench.concepts.graph()
        orphans = [{"path": each.path, "type": each.type, "title": each.title} for each in graph.orphans]
        broken = [{"path": source, "target": target} for source, target in graph.broken_links]
        output = {
            "conceptCount": len(bench.concepts),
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

    def run(self, bench: Bench) -> Result:
        assert bench.past
        filters = Filters(project=self.project or None, since=self.since or None, until=self.until or None)
        text = bench.past.search(self.query, self.offset, filters)
        refs = re.findall(rf"^ref ({MESSAGE_REF}|note:.+?\.md) \|", text, re.M)
        return Result(bench.concepts.masker.mask(text), self.query, refs)


class MemoryRead(Tool):
    """Read a hit of memory_recall in full, with the messages around it."""

    tool_name = "memory_read"

    ref: str
    start: int = Field(0, ge=0, description="Characters of a long message to skip.")

    def run(self, bench: Bench) -> Result:
        assert bench.past
        if not is_ref(ref := self.ref.strip()):
            raise BadRequest(f"{ref[:100]!r} is not a ref", "Give the ref of a hit")
        return Result(bench.concepts.masker.mask(bench.past.read(ref, self.start)), ref, [ref])


class _Change(Tool):
    writes = True

    path: str = Field(description="Such as /apis/payments.md.")
    log_summary: str = Field("", description="One sentence for the log: what changed, and why.")

    @property
    def reason(self) -> str:
        return without_markers(self.log_summary)


class _Edit(_Change):
    frontmatter: dict[str, Json] = Field(
        default_factory=dict, description="Such as type, title, description and tags. null removes a key."
    )

    @field_validator("frontmatter", "replace_section", mode="before", check_fields=False)
    @classmethod
    def _unquoted(cls, value: Any) -> Any:
        """Small models write a nested object as a string of JSON."""
        with suppress(TypeError, ValueError):
            return from_json(value)
        return value

    def fields(self, bench: Bench, path: str) -> dict[str, Json]:
        """A key that comes back as it was shown keeps its real value, secrets and types included."""
        old = bench.concepts.by_path.get(path)
        real = old.note.fields if old and not old.note.fault else {}
        shown = masked(real, bench.concepts.masker)
        changed = {
            key: value for key, value in self.frontmatter.items() if key not in shown or shown[key] != value
        }
        for key, value in changed.items():
            if MASK in str(value) and shown.get(key) != real.get(key):
                raise BadRequest(f"This would replace a secret in `{key}` with {MASK}", "Leave that key out")
        return {key: _unmarked(value) for key, value in changed.items()}

    def whole_body(self, bench: Bench, path: str, body: str) -> str:
        old = bench.concepts.by_path.get(path)
        if old and len(old.note.body) > _PAGE and path not in bench.read_to_the_end:
            raise BadRequest(f"You have not seen all of {path}", "Read the rest, or replace one section")
        restored = bench.veil.restore(body)
        if old and old.text != old.note.body and restored.count(MASK) > old.note.body.count(MASK):
            raise BadRequest(
                f"This would replace a secret with {MASK}", "Read the concept, and copy its markers"
            )
        return restored


class WriteConcept(_Edit):
    """Create a concept, or replace its body. Its front matter needs a type."""

    tool_name = "write_concept"

    body: str = Field(description="Markdown, without the front matter.")

    def run(self, bench: Bench) -> Result:
        path = bench.draft.placed(self.path)
        body = self.whole_body(bench, path, self.body)
        bench.draft.write(path, self.fields(bench, path), body, self.reason)
        return Result({"written": path}, path, [path])


class Section(BaseModel):
    heading: str = Field(min_length=1)
    content: str


class PatchConcept(_Edit):
    """Change part of a concept: some front matter keys, one section, or its body."""

    tool_name = "patch_concept"

    replace_section: Section | None = Field(None, description="It is appended if there is none such.")
    replace_body: str = ""

    def run(self, bench: Bench) -> Result:
        note = bench.concepts[self.path].note
        if not (self.frontmatter or self.replace_section or self.replace_body):
            raise BadRequest("The patch is empty", "Give frontmatter, replace_section or replace_body")
        body = self.whole_body(bench, note.path, self.replace_body) if self.replace_body else None
        if section := self.replace_section:
            body = with_section(body or note.body, section.heading, bench.veil.restore(section.content))
        bench.draft.patch(note.path, self.fields(bench, note.path), body, self.reason)
        return Result({"patched": note.path}, note.path, [note.path])


class DeleteConcept(_Change):
    """Delete a concept. Prefer to tag it deprecated."""

    tool_name = "delete_concept"

    def run(self, bench: Bench) -> Result:
        path = bench.draft.delete(self.path, self.reason)
        return Result({"deleted": path}, path, [path])


READING: tuple[type[Tool], ...] = (SearchKnowledge, ReadConcept, ListDirectory, LintKnowledge)
RECALLING: tuple[type[Tool], ...] = (MemoryRecall, MemoryRead)
WRITING: tuple[type[Tool], ...] = (WriteConcept, PatchConcept, DeleteConcept)


def parse(tools: dict[str, type[Tool]], call: Call) -> Tool:
    if call.name not in tools:
        raise BadRequest(f"There is no tool {call.name[:100]!r}", f"Use one of: {', '.join(tools)}")
    remedy = f"Call it again. Its arguments are: {', '.join(tools[call.name].model_fields) or 'none'}"
    if not isinstance(call.arguments, dict):
        raise BadRequest(f"The arguments of {call.name} are not a JSON object", remedy)
    try:
        return tools[call.name].model_validate(
            {key: value for key, value in call.arguments.items() if value is not None}
        )
    except ValidationError as error:
        raise BadRequest(faults_in(error), remedy) from error


def _unmarked(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _unmarked(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_unmarked, value))
    return without_markers(value) if isinstance(value, str) else value


def _plain(schema: Json, root: Json) -> Json:
    """Without references, unions, titles and defaults, which some local servers cannot read."""
    if "anyOf" in schema:
        schema = schema | schema["anyOf"][0]
    if "$ref" in schema:
        schema = root["$defs"][posixpath.basename(schema["$ref"])] | schema
    kept = {key: schema[key] for key in ("type", "description", "items", "required") if key in schema}
    if "properties" in schema:
        kept["properties"] = {name: _plain(field, root) for name, field in schema["properties"].items()}
    return kept | ({"additionalProperties": True} if schema.get("additionalProperties") else {})
