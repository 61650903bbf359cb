"""The tools that carry work across a compaction or to another agent."""

import json

from pydantic import Field

from threadkeep.api.tools.agent import AnyCaller, SharedTool
from threadkeep.base.model import Json
from threadkeep.continuity.handoff.brief import DEFAULT_TOKENS


class MemoryHandoff(SharedTool):
    """Get a brief for carrying on with a session: goal, latest request, open work, files and commands."""

    tool_name = "memory_handoff"

    session: str | None = Field(
        None, description="Default: the project's latest session other than this one."
    )
    tokens: int = DEFAULT_TOKENS

    def run(self, caller: AnyCaller) -> str:
        tokens = min(self.tokens, (caller.scope().settings.reply_limit_kb << 10) // 3)
        brief = caller.handoff(self.session or None, tokens)
        return "\n\n".join((brief, *(f"Note: {warning[:400]}" for warning in brief.warnings[:3])))


class MemoryCheckpointSave(SharedTool):
    """Durably save a conversation's messages before they are compacted. They become searchable."""

    tool_name = "memory_checkpoint_save"
    read_only = False

    session_id: str
    messages: list[Json]

    def run(self, caller: AnyCaller) -> str:
        path = caller.save_checkpoint(self.session_id, self.messages)
        return json.dumps({"ok": True, "path": path}, separators=(",", ":"))


TOOLS: tuple[type[SharedTool], ...] = (MemoryHandoff, MemoryCheckpointSave)
