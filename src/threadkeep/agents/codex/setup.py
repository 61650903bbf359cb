"""Codex: an MCP server and command hooks. Trusting a hook is the user's act, so we never record it."""

from threadkeep.agents.setup.command_hooks import TIMEOUT_SECONDS, command_hooks
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry
from threadkeep.formats.config_files.toml import Toml

# No SessionEnd: Codex kills that hook after a second.
_EVENTS = {
    "SessionStart": "start",
    "PreCompact": "checkpoint",
    "SubagentStart": "subagent",
    "SubagentStop": "checkpoint",
}


def _folder(context: Context) -> str:
    return context.folder("CODEX_HOME", ".codex")


def _plan(context: Context) -> SetupPlan:
    folder = _folder(context)
    return SetupPlan(
        [
            entry(f"{folder}/config.toml", Toml, ("mcp_servers", NAME), context.launch.server()),
            command_hooks(context, f"{folder}/hooks.json", "codex", _EVENTS, TIMEOUT_SECONDS),
        ],
        ["Restart Codex and approve the threadkeep hooks in /hooks. Until then it skips them in silence."],
        ("If hooks of your own came after ours, Codex asks you to approve them again in /hooks.",),
    )


TARGET = Target("codex", _folder, _plan)
