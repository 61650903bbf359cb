"""OpenCode: an MCP server and a plugin."""

import os

from threadkeep.agents.setup.plan import (
    NAME,
    Context,
    Own,
    SetupPlan,
    Shared,
    Target,
    entry,
    json_file,
    script_plugin,
)
from threadkeep.formats.config_files.json5 import Json5

# OpenCode calls every export of every file in `plugins`, so the modules themselves lie beside that folder.
_LOADER = f'// Written by `threadkeep setup`.\nexport {{ Threadkeep }} from "../{NAME}/index.js";\n'


def _folder(context: Context) -> str:
    return f"{context.folder('XDG_CONFIG_HOME', '.config')}/opencode"


def _plan(context: Context) -> SetupPlan:
    return SetupPlan(files(context, "opencode", _folder(context), "opencode"), ["Restart OpenCode."])


def files(context: Context, client: str, folder: str, name: str) -> list[Shared | Own]:
    """For OpenCode or a fork of it, whose settings are `name`.json or .jsonc in `folder`."""
    launch = context.launch
    server = {"type": "local", "command": [*launch.command, "mcp"], "environment": launch.env}
    plain, commented = (
        entry(f"{folder}/{name}.{end}", Json5, ("mcp", NAME), server) for end in ("json", "jsonc")
    )
    # Both are read, and the second may have appeared since an earlier setup.
    configs = [plain._replace(add=plain.remove), commented] if os.path.exists(commented.path) else [plain]
    return [
        *script_plugin(context, f"{folder}/{NAME}", "agents/opencode/plugin.js", client=client),
        json_file(f"{folder}/{NAME}/package.json", {"private": True, "type": "module"}),
        Own(f"{folder}/plugins/{NAME}.js", _LOADER),
        *configs,
    ]


TARGET = Target("opencode", _folder, _plan)
