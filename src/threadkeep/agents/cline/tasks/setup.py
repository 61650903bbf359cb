"""The file in which these agents list their MCP servers."""

from threadkeep.agents.setup.plan import NAME, Context, Shared, entry
from threadkeep.formats.config_files.base import ConfigFile
from threadkeep.formats.config_files.json5 import Json5

_PLACE = ("mcpServers", NAME)
_SECONDS = 60


def server_entry(context: Context, path: str, allowed: str) -> Shared:
    """`allowed` is the agent's name for the list of a server's tools that run unasked."""
    server = context.launch.server()
    if context.allows_tools is not None:
        server[allowed] = context.read_only_tools() if context.allows_tools else []
    ours = entry(path, Json5, _PLACE, server)

    def add(document: ConfigFile) -> None:
        ours.add(document)
        # Without a timeout, Cline goes on without a server that takes three seconds to start.
        if document.get(*_PLACE, "timeout") is None:
            document.set((*_PLACE, "timeout"), _SECONDS)

    return ours._replace(add=add)
