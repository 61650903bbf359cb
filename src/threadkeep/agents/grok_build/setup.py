"""Grok Build: an MCP server and a file of command hooks."""

from threadkeep.agents.grok_build.hooks import own_file
from threadkeep.agents.setup.command_hooks import HINT_SECONDS, Hook, command_hooks
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry
from threadkeep.formats.config_files.toml import Toml

_CLIENT = "grok-build"
_HOOKS = (
    Hook("PreCompact", "checkpoint"),
    Hook("SubagentStart", "subagent"),
    # Only this event's output reaches the model, so the brief follows the first call after a compaction.
    Hook("PostToolUse", "prompt"),
    Hook("PostToolUse", "failure", HINT_SECONDS, "run_terminal_command"),
    Hook("SessionEnd", "end"),
)


def _folder(context: Context) -> str:
    return context.folder("GROK_HOME", ".grok")


def _plan(context: Context) -> SetupPlan:
    return SetupPlan(
        [
            entry(f"{_folder(context)}/config.toml", Toml, ("mcp_servers", NAME), context.launch.server()),
            command_hooks(context, own_file(context.scan(_CLIENT)), _CLIENT, _HOOKS),
        ],
        ["Restart Grok Build. It shows the model no start text, and no hint at a prompt."],
    )


TARGET = Target("grok", _folder, _plan)
