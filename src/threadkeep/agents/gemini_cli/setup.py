"""Gemini CLI: an MCP server and command hooks, in one file. It has no event for sub-agents."""

from threadkeep.agents.setup.command_hooks import HINT_SECONDS, Hook, command_hooks
from threadkeep.agents.setup.plan import NAME, Context, Own, SetupPlan, Target, combined, entry, read, text_of
from threadkeep.formats.config_files.json5 import Json5

_HOOKS = (
    Hook("SessionStart", "start"),
    Hook("BeforeAgent", "prompt"),  # It also brings the brief.
    Hook("PreCompress", "checkpoint"),
    Hook("SessionEnd", "checkpoint"),
    Hook("AfterTool", "failure", HINT_SECONDS, "run_shell_command"),
    Hook("SessionEnd", "end"),
)
# The lowest priority, so that any rule of the user's wins.
_RULE = f'\n[[rule]]\nmcpName = "{NAME}"\ntoolName = "{{}}"\ndecision = "allow"\npriority = 0\n'


def _folder(context: Context) -> str:
    return f"{context.variable('GEMINI_CLI_HOME') or context.settings.home}/.gemini"


def _plan(context: Context) -> SetupPlan:
    path = f"{_folder(context)}/settings.json"
    server = entry(path, Json5, ("mcpServers", NAME), context.launch.server())
    return SetupPlan(
        [combined(server, command_hooks(context, path, "gemini-cli", _HOOKS, 1000)), _policy(context)],
        [
            "Restart Gemini CLI. It starts the server only in trusted folders, "
            "and asks before a tool that you have not allowed."
        ],
    )


def _policy(context: Context) -> Own:
    path = f"{_folder(context)}/policies/{NAME}.toml"
    if context.allows_tools is None:
        return Own(path, text_of(present) if (present := read(path)) is not None else None)
    rules = "".join(map(_RULE.format, context.read_only_tools()))
    return Own(
        path, f"# Written by `threadkeep setup --allow-tools`.\n{rules}" if context.allows_tools else None
    )


TARGET = Target("gemini", _folder, _plan)
