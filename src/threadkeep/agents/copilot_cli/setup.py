"""Copilot CLI: an MCP server and hooks. None runs before a tool, where a failure would block it."""

from threadkeep.agents.copilot_cli.discovery import home_of
from threadkeep.agents.copilot_cli.hooks import own_file
from threadkeep.agents.setup.command_hooks import HINT_SECONDS, Hook
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry, json_file
from threadkeep.base.model import Json
from threadkeep.formats.config_files.json5 import Json5

_CLIENT = "copilot-cli"
_HOOKS = (
    Hook("SessionStart", "start"),
    Hook("UserPromptSubmit", "prompt"),  # It also brings the brief.
    Hook("PreCompact", "checkpoint"),
    Hook("PostToolUse", "failure", HINT_SECONDS, "Bash"),
    Hook("SessionEnd", "end"),
)


def _folder(context: Context) -> str:
    return home_of(context.scan(_CLIENT))


def _plan(context: Context) -> SetupPlan:
    # With its cache, it offers the tools before the server is up, and fails a call that comes that early.
    server = {"type": "stdio", **context.launch.server(), "disableToolCache": True}
    hooks = {hook.theirs: [_command(context, hook)] for hook in _HOOKS}
    return SetupPlan(
        [
            entry(f"{_folder(context)}/mcp-config.json", Json5, ("mcpServers", NAME), server),
            json_file(own_file(context.scan(_CLIENT)), {"version": 1, "hooks": hooks}),
        ],
        ["Restart Copilot CLI. It asks before it first uses a tool that you have not allowed."],
    )


def _command(context: Context, hook: Hook) -> dict[str, Json]:
    line = context.launch.shell("hook", _CLIENT, hook.ours)
    command: dict[str, Json] = {"type": "command", "bash": line, "timeoutSec": hook.seconds}
    return command | ({"matcher": hook.matcher} if hook.matcher else {})


TARGET = Target("copilot", _folder, _plan)
