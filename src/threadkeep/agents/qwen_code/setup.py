"""Qwen Code: an MCP server, command hooks, and on request rules that allow the read-only tools."""

from threadkeep.agents.claude_code.setup import allow_rules
from threadkeep.agents.qwen_code.tools import SHELL
from threadkeep.agents.setup.command_hooks import HINT_SECONDS, Hook, command_hooks
from threadkeep.agents.setup.plan import NAME, OPEN_TO_CHATS, Context, SetupPlan, Target, combined, entry
from threadkeep.formats.config_files.json5 import Json5

_HOOKS = (
    Hook("SessionStart", "start"),
    Hook("PreCompact", "checkpoint"),
    Hook("SessionEnd", "checkpoint"),
    Hook("SubagentStart", "subagent"),
    Hook("SubagentStop", "checkpoint"),
    Hook("UserPromptSubmit", "prompt", HINT_SECONDS),
    Hook("PostToolUseFailure", "failure", HINT_SECONDS, SHELL),
    Hook("SessionEnd", "end"),
)


def _folder(context: Context) -> str:
    return context.folder("QWEN_HOME", ".qwen")


def _plan(context: Context) -> SetupPlan:
    path = f"{_folder(context)}/settings.json"
    server = entry(path, Json5, ("mcpServers", NAME), context.launch.server())
    hooks = command_hooks(context, path, "qwen-code", _HOOKS)
    return SetupPlan(
        [combined(server, combined(hooks, allow_rules(context, path)))],
        ["Restart Qwen Code. It asks before it first uses a tool that you have not allowed.", OPEN_TO_CHATS],
    )


TARGET = Target("qwen", _folder, _plan)
