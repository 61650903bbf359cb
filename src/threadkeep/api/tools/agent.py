"""The tools that an agent calls over MCP, and what they need of their server."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Protocol

from pydantic import ConfigDict

from threadkeep.access.scope import Scope
from threadkeep.api.caller import Caller
from threadkeep.api.recall import Recall
from threadkeep.api.tools.base import Tool
from threadkeep.base.model import Brief, Json
from threadkeep.notes.note import Note


class AgentTool(Tool):
    """A tool that acts for an agent on this machine."""

    model_config = ConfigDict(extra="forbid")
    server_name: ClassVar[str] = "threadkeep"  # What a server of only such tools calls itself.
    changes_descriptions: ClassVar[bool] = False

    @abstractmethod
    def run(self, caller: Caller) -> str: ...

    @classmethod
    def current_facts(cls, caller: Caller) -> str:
        """What follows the description each time that the tool is listed."""
        return ""

    @classmethod
    def current_instructions(cls, caller: Caller) -> str:
        """What a server that offers the tool adds to its instructions."""
        return ""


class NoteKeeper(Protocol):
    """The notes that an agent may write. Each method returns a receipt for the agent."""

    def remember(
        self,
        content: str,
        title: str | None,
        tags: Sequence[str],
        is_global: bool,
        supersedes: Sequence[str],
        pinned: bool,
    ) -> str: ...

    def edit(
        self,
        name: str,
        version: str,
        content: str,
        title: str | None,
        tags: Sequence[str],
        pinned: bool | None,
    ) -> str: ...

    def mark(self, name: str, version: str | None, pinned: bool | None, retire: bool) -> str:
        """Pin, unpin or retire a note."""


class AnyCaller(Protocol):
    """What a `Caller` and an agent on the hub both offer."""

    def note_keeper(self) -> NoteKeeper: ...

    def recall(self) -> Recall:
        """The history open to the agent, caught up."""

    def handoff(self, session: str | None, tokens: int) -> Brief:
        """A brief of the session, or else of the latest one that the agent might carry on with."""

    def overview(self) -> str:
        """What a newcomer to the agent's project would need."""

    def current_notes(self, all_projects: bool, limit: int) -> tuple[list[Note], int]:
        """At least the first `limit` of the agent's notes, masked, pinned ones first, and their number."""

    def save_checkpoint(self, session: str, messages: list[Json], /) -> str:
        """Save messages durably, and return where they are."""

    def scope(self) -> Scope: ...


class SharedTool(AgentTool):
    """A tool that the hub offers too."""

    @abstractmethod
    def run(self, caller: AnyCaller) -> str: ...
