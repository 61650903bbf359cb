"""Claude Code: an MCP server and command hooks."""

from threadkeep.agents.setup.command_hooks import TIMEOUT_SECONDS, command_hooks
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry
from threadkeep.formats.config_files.json5 import Json5

_EVENTS = {
    "SessionStart": "start",
    "PreCompact": "checkpoint",
    "SessionEnd": "checkpoint",
    "SubagentStart": "subagent",
    "SubagentStop": "checkpoint",
}


def _folder(context: Context) -> str:
    return context.folder("CLAUDE_CONFIG_DIR", ".claude")


def _plan(context: Context) -> SetupPlan:
    # This one lies beside the default folder, but inside a relocated one.
    servers = f"{context.variable('CLAUDE_CONFIG_DIR') or context.settings.home}/.claude.json"
    return SetupPlan(
        [
            entry(servers, Json5, ("mcpServers", NAME), {"type": "stdio", **context.launch.server()}),
            command_hooks(
                context, f"{_folder(context)}/settings.json", "claude-code", _EVENTS, TIMEOUT_SECONDS
            ),
        ],
        ["Restart Claude Code. It asks you to approve each threadkeep tool when it first uses it."],
    )


TARGET = Target("claude", _folder, _plan)
