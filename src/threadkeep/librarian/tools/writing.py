"""The tools that change concepts, in the run's changeset."""

from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, field_validator
from pydantic_core import from_json

from threadkeep.base.errors import BadRequest
from threadkeep.base.masking import MASK
from threadkeep.base.model import Json
from threadkeep.librarian.redactor import without_markers
from threadkeep.librarian.sections import with_section
from threadkeep.librarian.tools.base import ConceptTool, Result, RunContext
from threadkeep.librarian.tools.reading import PAGE
from threadkeep.notes.display import masked
from threadkeep.notes.front_matter import with_leaves


class _Change(ConceptTool):
    read_only = False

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
        """Parse a nested object that came as a string of JSON, as small models write it."""
        with suppress(TypeError, ValueError):
            return from_json(value)
        return value

    def fields(self, context: RunContext, path: str) -> dict[str, Json]:
        """The keys to change. One that comes back as it was shown keeps its real value, secrets and all."""
        old = context.concepts.by_path.get(path)
        real = old.fields if old and not old.note.fault else {}
        shown = masked(real, context.concepts.masker)
        changed = {
            key: value for key, value in self.frontmatter.items() if key not in shown or shown[key] != value
        }
        for key, value in changed.items():
            if MASK in str(value) and shown.get(key) != real.get(key):
                raise BadRequest(f"This would replace a secret in `{key}` with {MASK}", "Leave that key out")
        return {key: with_leaves(value, without_markers) for key, value in changed.items()}

    def result(self, context: RunContext, verb: str, path: str, fields: dict[str, Json]) -> Result:
        output = {verb: path}
        if ignored := context.changeset.ignored(fields):
            output["notice"] = f"These keys are not yours to set: {', '.join(ignored)}. Say it in the body."
        return Result(output, summary=path, paths=[path])

    def whole_body(self, context: RunContext, path: str, body: str) -> str:
        old = context.concepts.by_path.get(path)
        if old and len(old.note.body) > PAGE and path not in context.read_to_the_end:
            raise BadRequest(f"You have not seen all of {path}", "Read the rest, or replace one section")
        restored = context.redactor.restore(body)
        if old and old.text != old.note.body and restored.count(MASK) > old.note.body.count(MASK):
            raise BadRequest(
                f"This would replace a secret with {MASK}", "Read the concept, and copy its markers"
            )
        return restored


class WriteConcept(_Edit):
    """Create a concept, or replace its body. Its front matter needs a type."""

    tool_name = "write_concept"

    body: str = Field(description="Markdown, without the front matter.")

    def run(self, context: RunContext) -> Result:
        path = context.changeset.placed(self.path)
        body = self.whole_body(context, path, self.body)
        context.changeset.write(path, fields := self.fields(context, path), body, self.reason)
        return self.result(context, "written", path, fields)


class SectionPatch(BaseModel):
    heading: str = Field(min_length=1)
    content: str


class PatchConcept(_Edit):
    """Change part of a concept: some front matter keys, one section, or its body."""

    tool_name = "patch_concept"

    replace_section: SectionPatch | None = Field(None, description="It is appended if there is none such.")
    replace_body: str = ""

    def run(self, context: RunContext) -> Result:
        note = context.concepts[self.path].note
        if not (self.frontmatter or self.replace_section or self.replace_body):
            raise BadRequest("The patch is empty", "Give frontmatter, replace_section or replace_body")
        body = self.whole_body(context, note.path, self.replace_body) if self.replace_body else None
        if section := self.replace_section:
            body = with_section(body or note.body, section.heading, context.redactor.restore(section.content))
        context.changeset.patch(note.path, fields := self.fields(context, note.path), body, self.reason)
        return self.result(context, "patched", note.path, fields)


class DeleteConcept(_Change):
    """Delete a concept. Prefer to tag it deprecated."""

    tool_name = "delete_concept"

    def run(self, context: RunContext) -> Result:
        path = context.changeset.delete(self.path, self.reason)
        return Result({"deleted": path}, summary=path, paths=[path])


WRITING = (WriteConcept, PatchConcept, DeleteConcept)
