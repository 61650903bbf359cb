"""Kimi Code: an MCP server and command hooks. Release 2.1 ignores the rules that would allow a tool."""

from threadkeep.agents.setup.command_hooks import HINT_SECONDS, Hook
from threadkeep.agents.setup.launch import HOOK_MARK
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Shared, Target, entry
from threadkeep.base.model import Json
from threadkeep.formats.config_files.base import ConfigFile
from threadkeep.formats.config_files.json5 import Json5
from threadkeep.formats.config_files.toml import Toml
from threadkeep.formats.values import mapping

# What it tells of a failure or a sub-agent is of no use: no answer is heard, and no sub-agent is named.
_HOOKS = (
    Hook("UserPromptSubmit", "start", HINT_SECONDS),
    Hook("UserPromptSubmit", "prompt"),  # It also brings the brief.
    Hook("PreCompact", "checkpoint"),
    Hook("SessionEnd", "checkpoint"),
    Hook("SessionEnd", "end"),
)


def _folder(context: Context) -> str:
    return context.folder("KIMI_CODE_HOME", ".kimi-code")


def _plan(context: Context) -> SetupPlan:
    return SetupPlan(
        [
            entry(f"{_folder(context)}/mcp.json", Json5, ("mcpServers", NAME), context.launch.server()),
            _hooks(context, f"{_folder(context)}/config.toml"),
        ],
        ["Restart Kimi Code. It asks before it uses a tool, unless its mode approves that."],
    )


def _hooks(context: Context, path: str) -> Shared:
    def add(document: ConfigFile) -> None:
        for hook in _HOOKS:
            command, listed = context.launch.shell("hook", "kimi-code", hook.ours), document.items("hooks")
            for position, present in enumerate(map(mapping, listed)):
                if present.get("event") == hook.theirs and _is_ours(present, f"kimi-code {hook.ours}"):
                    document.set(("hooks", position, "command"), command)
                    break
            else:
                ours = {"event": hook.theirs, "command": command, "timeout": hook.seconds}
                document.set(("hooks", len(listed)), ours)

    def remove(document: ConfigFile) -> None:
        for position, present in reversed(list(enumerate(document.items("hooks")))):
            if _is_ours(present):
                document.delete(("hooks", position))

    return Shared(path, Toml, add, remove)


def _is_ours(hook: Json, arguments: str = "") -> bool:
    return f"{HOOK_MARK}{arguments}" in str(mapping(hook).get("command"))


TARGET = Target("kimi", _folder, _plan)
