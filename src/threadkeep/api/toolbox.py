"""threadkeep's tools, for an agent that its author wrote."""

import json

from threadkeep.access.identity import Identity
from threadkeep.api.caller import Caller
from threadkeep.api.store import Store
from threadkeep.api.tools.base import by_name, error_text, parse_call
from threadkeep.api.tools.core import TOOLS
from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.base.model import Json

_TOOLS = by_name(TOOLS)


class Toolbox:
    """The MCP server's tools, with the limits of an agent that runs in one folder."""

    def __init__(self, store: Store, identity: Identity) -> None:
        self._caller = Caller(store, None, identity)

    def schemas(self, api: str = "openai") -> list[dict[str, Json]]:
        """For a request's `tools`. `api` is "openai" (chat completions), "responses" or "anthropic"."""
        declared = [tool.declaration() for tool in TOOLS]
        if api == "openai":
            return [{"type": "function", "function": one} for one in declared]
        if api == "responses":
            return [{"type": "function", "strict": False, **one} for one in declared]
        if api == "anthropic":
            return [{"input_schema": one.pop("parameters"), **one} for one in declared]
        raise BadRequest(f"There is no API {api!r}", "Use openai, responses or anthropic")

    def call(self, name: str, arguments: str | dict[str, Json]) -> str:
        """The reply to a model's call, whose arguments may be JSON. A failure is a reply too: "Error: …"."""
        try:
            return parse_call(_TOOLS, str(name), _decoded(arguments)).run(self._caller)
        except ThreadkeepError as error:
            return f"Error: {error_text(error)}"


def _decoded(arguments: object) -> object:
    try:
        return json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"The arguments are not JSON ({error})", "Call it again") from error
