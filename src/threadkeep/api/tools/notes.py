"""The tools that write notes and use the working folder."""

from typing import Any

from pydantic import Field, field_validator

from threadkeep.api.caller import Caller
from threadkeep.api.tools.agent import AgentTool, AnyCaller, SharedTool
from threadkeep.base.errors import BadRequest


class MemoryRemember(SharedTool):
    """Save a lasting Markdown note for later sessions: a decision, a preference, a hard-won fact.
    It belongs to this project or conversation. memory_recall finds it."""

    tool_name = "memory_remember"
    read_only = False

    content: str = Field("", description="Leave out only to pin or retire `ref`.")
    title: str | None = None
    tags: list[str] | None = None
    is_global: bool = Field(False, description="For every project.")
    supersedes: list[str] | None = Field(None, description="Refs or titles of notes that this replaces.")
    ref: str | None = Field(None, description="A note's ref or title. To rewrite it, give its version.")
    version: str | None = None
    pinned: bool | None = Field(None, description="Give it whole to each new session.")
    retire: bool = Field(False, description="`ref` is no longer true.")

    @field_validator("tags", "supersedes", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        # Models send a lone string for a list, and fill in optional arguments with empty strings.
        items = [value] if isinstance(value, str) else value
        return [item for item in items if item != ""] if isinstance(items, list) else items

    def run(self, caller: AnyCaller) -> str:
        keeper, title, tags = caller.note_keeper(), self.title or None, self.tags or ()
        if self.retire and (self.content or not self.ref):
            raise BadRequest("Retiring takes a ref and no content", "To replace a note, use supersedes")
        if not self.ref:
            older = self.supersedes or ()
            return keeper.remember(self.content, title, tags, self.is_global, older, bool(self.pinned))
        if self.supersedes or self.is_global:
            raise BadRequest("A rewrite takes neither supersedes nor is_global", "Leave them out, or ref")
        if self.retire or (self.pinned is not None and not self.content):
            return keeper.mark(self.ref, self.version or None, self.pinned, self.retire)
        return keeper.edit(self.ref, self.version or "", self.content, title, tags, self.pinned)


class MemPromote(AgentTool):
    """Copy a file from your scratch folder into the lasting notes. It never overwrites."""

    tool_name = "mem_promote"
    read_only = False

    session_path: str = Field(description="Relative to the scratch folder.")
    store_path: str = Field(description="Such as decisions/cache.md.")

    @property
    def subject(self) -> str:
        return f"{self.session_path} -> {self.store_path}"

    def run(self, caller: Caller) -> str:
        return caller.workspace.promote(self.session_path, self.store_path, caller.note_keeper())


class MemSessionLog(AgentTool):
    """List this run's calls to these tools."""

    tool_name = "mem_session_log"

    def run(self, caller: Caller) -> str:
        return caller.workspace.read_log(names_scratch=caller.shares_server)


TOOLS: tuple[type[AgentTool], ...] = (MemoryRemember, MemPromote, MemSessionLog)
