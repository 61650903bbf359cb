"""What `--tools` chooses from."""

from importlib import import_module

from threadkeep.api.store import Store
from threadkeep.api.tools.agent import AgentTool
from threadkeep.api.tools.base import by_name
from threadkeep.base.errors import BadRequest
from threadkeep.cli.terminal import warn

# The module that has each set's `TOOLS`. A server loads only those that it offers.
TOOL_SETS = {"core": "api.tools.core", "family": "api.tools.family", "understory": "compat.understory.tools"}
# These tools have a store of their own, so they come as a server's guest.
GUEST = "anolisa"


def names_in(sets: str) -> list[str]:
    return [name.strip() for name in sets.split(",")]


def choose_tools(sets: str, has_guests: bool = False) -> dict[str, type[AgentTool]]:
    names = names_in(sets)
    for name in set(names) - {*TOOL_SETS, GUEST}:
        raise BadRequest(
            f"There is no tool set {name!r}", f"Use a comma list of: {', '.join((*TOOL_SETS, GUEST))}"
        )
    if GUEST in names and not has_guests:
        raise BadRequest(f"The {GUEST} tools need stdio", f"Use `threadkeep mcp --tools {GUEST}`")
    modules = (import_module(f"threadkeep.{TOOL_SETS[name]}") for name in names if name != GUEST)
    return by_name(tool for module in modules for tool in module.TOOLS)


def prepared_for(sets: str, store: Store) -> Store:
    """Another server's variables count only when its tools are asked for."""
    if "understory" not in names_in(sets):
        return store
    from threadkeep.compat.understory.startup import in_understorys_place

    return in_understorys_place(store, warn)
