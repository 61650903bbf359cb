"""The tools that every agent is given."""

from threadkeep.api.tools import continuity, history, notes
from threadkeep.api.tools.agent import AgentTool

TOOLS: tuple[type[AgentTool], ...] = (*history.TOOLS, *notes.TOOLS, *continuity.TOOLS)
