"""Claude Code: an MCP server, command hooks, and on request rules that allow the read-only tools."""

from contextlib import suppress

from threadkeep.agents.setup.command_hooks import HINT_SECONDS, Hook, command_hooks
from threadkeep.agents.setup.plan import (
    NAME,
    Context,
    SetupPlan,
    Shared,
    Target,
    combined,
    entry,
    read,
    text_of,
)
from threadkeep.formats.config_files.base import ConfigFile, Malformed
from threadkeep.formats.config_files.json5 import Json5

_HOOKS = (
    Hook("SessionStart", "start"),
    Hook("PreCompact", "checkpoint"),
    Hook("SessionEnd", "checkpoint"),
    Hook("SubagentStart", "subagent"),
    Hook("SubagentStop", "checkpoint"),
    Hook("UserPromptSubmit", "prompt", HINT_SECONDS),
    Hook("PostToolUseFailure", "failure", HINT_SECONDS, "Bash"),
    Hook("SessionEnd", "end"),
)
_ALLOWED = ("permissions", "allow")


def _folder(context: Context) -> str:
    return context.folder("CLAUDE_CONFIG_DIR", ".claude")


def _plan(context: Context) -> SetupPlan:
    # This one lies beside the default folder, but inside a relocated one.
    servers = f"{context.variable('CLAUDE_CONFIG_DIR') or context.settings.home}/.claude.json"
    settings = f"{_folder(context)}/settings.json"
    return SetupPlan(
        [
            entry(servers, Json5, ("mcpServers", NAME), {"type": "stdio", **context.launch.server()}),
            combined(command_hooks(context, settings, "claude-code", _HOOKS), allow_rules(context, settings)),
        ],
        ["Restart Claude Code. It asks before it first uses a tool that you have not allowed."],
    )


def allow_rules(
    context: Context, path: str, prefix: str = f"mcp__{NAME}__", place: tuple[str, ...] = _ALLOWED
) -> Shared:
    """The rules for our read-only tools in the list at `place`, each a tool's name after `prefix`."""
    ours = [prefix + tool for tool in context.read_only_tools()]
    wanted = ours if context.allows_tools else []
    if context.allows_tools is None:
        with suppress(Malformed):  # Editing it will say what is wrong.
            wanted = [rule for rule in Json5(text_of(read(path))).items(*place) if rule in ours]

    def keep_only(document: ConfigFile, rules: list[str]) -> None:
        for rule in ours:
            allowed = document.items(*place)
            if rule in rules and rule not in allowed:
                document.set((*place, len(allowed)), rule)
            elif rule in allowed and rule not in rules:
                document.delete((*place, allowed.index(rule)))

    return Shared(path, Json5, lambda file: keep_only(file, wanted), lambda file: keep_only(file, []))


TARGET = Target("claude", _folder, _plan)
