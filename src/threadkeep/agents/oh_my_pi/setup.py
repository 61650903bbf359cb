"""oh-my-pi: an MCP server, and the extension of pi, on which it is built."""

from threadkeep.agents.oh_my_pi.discovery import root_name
from threadkeep.agents.pi.kin import is_forks_folder
from threadkeep.agents.setup.plan import NAME, Context, SetupPlan, Target, entry, script_plugin
from threadkeep.formats.config_files.json5 import Json5

_SHARED = "PI_CODING_AGENT_DIR names a folder that is taken for pi's. Start oh-my-pi without that variable."


def _folder(context: Context) -> str:
    root = f"{context.settings.home}/{root_name(context.scan('oh-my-pi'))}"
    profile = context.settings.env.get("OMP_PROFILE", "").strip()
    if profile not in ("", "default"):
        return f"{root}/profiles/{profile}/agent"
    chosen = context.variable("PI_CODING_AGENT_DIR")
    return chosen if chosen and is_forks_folder(chosen) else f"{root}/agent"


def _plan(context: Context) -> SetupPlan:
    folder, chosen = _folder(context), context.variable("PI_CODING_AGENT_DIR")
    is_overridden = chosen and chosen != folder and "/profiles/" not in folder
    return SetupPlan(
        [
            *script_plugin(context, f"{folder}/extensions/{NAME}", "agents/pi/plugin.js", client="oh-my-pi"),
            entry(f"{folder}/mcp.json", Json5, ("mcpServers", NAME), context.launch.server()),
        ],
        [_SHARED if is_overridden else "Restart oh-my-pi."],
    )


TARGET = Target("omp", _folder, _plan)
