"""Codex: an MCP server and command hooks. Trusting a hook is the user's act, so we never record it."""

from threadkeep.agents.setup.command_hooks import HINT_SECONDS, Hook, command_hooks
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry
from threadkeep.formats.config_files.toml import Toml

_HOOKS = (
    Hook("SessionStart", "start"),
    Hook("PreCompact", "checkpoint"),
    Hook("SubagentStart", "subagent"),
    Hook("SubagentStop", "checkpoint"),
    Hook("UserPromptSubmit", "prompt", HINT_SECONDS),
    Hook("PostToolUse", "failure", HINT_SECONDS, "Bash"),
    Hook("SessionEnd", "end", 3),  # The most that Codex grants there, and too little for a checkpoint.
)


def _folder(context: Context) -> str:
    return context.folder("CODEX_HOME", ".codex")


def _plan(context: Context) -> SetupPlan:
    folder = _folder(context)
    return SetupPlan(
        [
            entry(f"{folder}/config.toml", Toml, ("mcp_servers", NAME), context.launch.server()),
            command_hooks(context, f"{folder}/hooks.json", "codex", _HOOKS),
        ],
        ["Restart Codex and approve the threadkeep hooks in /hooks. Until then it skips them in silence."],
        ("If hooks of your own came after ours, Codex asks you to approve them again in /hooks.",),
    )


TARGET = Target("codex", _folder, _plan)
