"""DeepSeek Harness: a plugin that serves the tools itself.

One process has sessions in many folders, which a server in its settings could not tell apart.
"""

from threadkeep.agents.deepseek_harness.patch_list import PATCHES, PatchList
from threadkeep.agents.setup.plan import (
    NAME,
    Context,
    SetupPlan,
    Shared,
    Target,
    copied,
    json_file,
    script_plugin,
)
from threadkeep.formats.config_files.base import ConfigFile

_PLUGIN = "agents/deepseek_harness/plugin.js"
# The name counts from the patch file, so it holds wherever the agent's folder is moved.
_PATCH = {"insert": [{"id": NAME, "name": f"./plugins/{NAME}/index.js"}]}


def _folder(context: Context) -> str:
    return context.folder("DSH_HOME", ".dsh")


def _plan(context: Context) -> SetupPlan:
    plugin = f"{_folder(context)}/plugins/{NAME}"
    return SetupPlan(
        [
            *script_plugin(context, plugin, _PLUGIN, client="deepseek-harness", tools=context.tools()),
            copied(plugin, "agents/setup/server.mjs"),
            json_file(f"{plugin}/package.json", {"name": NAME, "version": "1.0.0", "type": "module"}),
            Shared(f"{_folder(context)}/cordis.patch.yml", PatchList, _add, _remove),
        ],
        ["Restart DeepSeek Harness. Every profile gets the plugin."],
    )


def _add(document: ConfigFile) -> None:
    if _PATCH not in (patches := document.items(PATCHES)):
        document.set((PATCHES, len(patches)), _PATCH)


def _remove(document: ConfigFile) -> None:
    while _PATCH in (patches := document.items(PATCHES)):
        document.delete((PATCHES, patches.index(_PATCH)))


TARGET = Target("dsh", _folder, _plan)
