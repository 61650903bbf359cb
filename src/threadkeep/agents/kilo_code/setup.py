"""Kilo Code: an MCP server and OpenCode's plugin."""

from threadkeep.agents.opencode.setup import files
from threadkeep.agents.setup.plan import Context, SetupPlan, Target


def _folder(context: Context) -> str:
    return f"{context.folder('XDG_CONFIG_HOME', '.config')}/kilo"


def _plan(context: Context) -> SetupPlan:
    return SetupPlan(files(context, "kilo-code", _folder(context), "kilo"), ["Restart Kilo Code."])


TARGET = Target("kilo", _folder, _plan)
