"""Answering tool calls as agent-memory does."""

from contextlib import nullcontext
from typing import Any

import anyio
from mcp import MCPError, types

from threadkeep.api.tools.base import by_name
from threadkeep.base.errors import BadRequest
from threadkeep.compat.anolisa.errors import EXPECTED, Refusal, cause_of
from threadkeep.compat.anolisa.mount import Mount
from threadkeep.compat.anolisa.tools import control, files, history, recall, tasks, upkeep
from threadkeep.compat.anolisa.tools.base import MountReply, MountTool
from threadkeep.fs.encoding import well_formed
from threadkeep.mcp.server import listing, text_result
from threadkeep.notes.scratch.call_log import LoggedCall

_TOOLS = by_name((*files.TOOLS, *recall.TOOLS, *history.TOOLS, *upkeep.TOOLS, *tasks.TOOLS, *control.TOOLS))
_INSTRUCTIONS = (
    "This is a lasting store of files. Work in it with mem_read, mem_write, mem_edit, mem_list and mem_grep, "
    "by paths relative to its root. The folder .anolisa is reserved."
)


class AgentMemory:
    """A `Guest` of our MCP server."""

    name = "agent-memory"

    def __init__(self, mount: Mount) -> None:
        self._mount = mount
        is_expert = mount.config.profile == "expert"
        self._offered = {name: tool for name, tool in _TOOLS.items() if tool.is_for_experts or not is_expert}
        scratch = mount.run.scratch and f" Your scratch folder for mem_promote is {mount.run.scratch}."
        self.instructions = _INSTRUCTIONS + (scratch or "")
        self._turn = anyio.Lock()

    def knows(self, tool: str) -> bool:
        return tool in _TOOLS

    def listed(self) -> list[types.Tool]:
        return list(map(listing, self._offered.values()))

    async def answer(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        parsed = self._parse(tool, arguments)
        async with self._turn:  # Calls that were sent together take effect in their order.
            text, failed = await anyio.to_thread.run_sync(self._run, parsed)
        return text_result(well_formed(text), failed)

    def _parse(self, name: str, arguments: dict[str, Any]) -> MountTool:
        if name not in _TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"tool not found: {name[:100]}")
        if name not in self._offered:
            raise MCPError(types.METHOD_NOT_FOUND, f"tool '{name}' is not exposed under the Expert profile")
        try:
            return _TOOLS[name].parse(arguments)
        except BadRequest as error:
            raise MCPError(types.INVALID_PARAMS, f"invalid arguments of {name}: {error.cause}") from error

    def _run(self, tool: MountTool) -> tuple[str, bool]:
        mount = self._mount
        try:
            with nullcontext() if tool.read_only else mount.tree.locked():
                reply = tool.run(mount)
                reply = MountReply(reply) if isinstance(reply, str) else reply
                subject = reply.path or tool.subject
                if tool.commits:
                    mount.commit(f"{tool.logged_name} {subject or ''}".strip())
        except EXPECTED as error:
            cause = cause_of(error)
            mount.record(LoggedCall(tool.logged_name, ok=False, path=tool.subject, error=cause))
            return cause if isinstance(error, Refusal) else f"{tool.failure_lead}: {cause}", True
        call = LoggedCall(tool.logged_name, ok=not reply.error, path=subject, error=reply.error)
        mount.record(call._replace(bytes=reply.size, tokens=reply.tokens))
        return reply.text, False
