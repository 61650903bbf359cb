"""What `setup` and `doctor` tell an agent's `setup` module about this installation."""

from functools import cache

from threadkeep.agents.setup.launch import current_launch
from threadkeep.agents.setup.plan import Context
from threadkeep.base.model import Json
from threadkeep.base.settings import Settings


def setup_context(settings: Settings) -> Context:
    """With the defaults of `setup`, and no leave to displace anything."""
    return Context(settings, current_launch(settings), _tools, _read_only_tools, lambda question: False)


@cache
def _tools() -> list[Json]:
    from threadkeep.api.tools.core import TOOLS

    return [tool.declaration() for tool in TOOLS]


@cache
def _read_only_tools() -> list[str]:
    from threadkeep.api.tools.core import TOOLS

    return [tool.tool_name for tool in TOOLS if tool.read_only]
