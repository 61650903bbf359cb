"""The tools that carry work across a compaction or to another agent."""

import json

from pydantic import Field

from threadkeep.api.caller import Caller
from threadkeep.base.model import Json
from threadkeep.continuity.handoff.brief import DEFAULT_TOKENS
from threadkeep.mcp.tool import Tool


class MemoryHandoff(Tool):
    """Get a brief for carrying on with a session: goal, latest request, open work, files and commands."""

    tool_name = "memory_handoff"

    session: str | None = Field(
        None, description="Default: the project's latest session other than this one."
    )
    tokens: int = DEFAULT_TOKENS

    def run(self, caller: Caller) -> str:
        caller.refresh()
        tokens = min(self.tokens, (caller.memory.settings.reply_limit_kb << 10) // 3)
        continuity, scope = caller.memory.continuity, caller.scope()
        if self.session:
            brief = continuity.brief(scope, self.session, tokens)
        else:
            brief = continuity.latest_brief(scope, None, tokens, caller.identity.session)
        return "\n\n".join((brief, *(f"Note: {warning[:400]}" for warning in brief.warnings[:3])))


class MemoryCheckpointSave(Tool):
    """Durably save a conversation's messages before they are compacted. They become searchable."""

    tool_name = "memory_checkpoint_save"
    read_only = False

    session_id: str
    messages: list[Json]

    def run(self, caller: Caller) -> str:
        saved = caller.memory.continuity.save_for(caller.identity, self.session_id, self.messages)
        return json.dumps({"ok": True, "path": saved.path}, separators=(",", ":"))


TOOLS = (MemoryHandoff, MemoryCheckpointSave)
