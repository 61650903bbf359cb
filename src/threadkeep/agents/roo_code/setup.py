"""Roo Code: an MCP server and the skill. It has no hooks."""

from threadkeep.agents.cline.tasks.discovery import storages
from threadkeep.agents.cline.tasks.setup import server_entry
from threadkeep.agents.roo_code.discovery import EXTENSION, folders
from threadkeep.agents.setup.plan import Context, SetupPlan, Target
from threadkeep.agents.setup.skill import skill_files


def _storages(context: Context) -> list[str]:
    """Those that exist, or else VS Code's."""
    return folders(context.scan("roo-code")) or storages(context.scan("roo-code"), EXTENSION)[:1]


def _plan(context: Context) -> SetupPlan:
    paths = (f"{storage}/settings/mcp_settings.json" for storage in _storages(context))
    return SetupPlan(
        [
            *skill_files(context, f"{context.settings.home}/.roo"),
            *(server_entry(context, path, "alwaysAllow") for path in paths),
        ],
        ["Start a new Roo Code task."],
    )


# Its skills are not in its storage, so the plan adds ours itself.
TARGET = Target("roo", lambda context: _storages(context)[0], _plan, takes_skill=False)
