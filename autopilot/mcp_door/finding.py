"""Finding an agent's tool, by its name or by words."""

from autopilot.errors import NotFound
from autopilot.mcp_door.toolbox import Toolbox
from autopilot.mcp_door.tools import AgentTool
from autopilot.text import shorten, suggestion


def find_tool(toolbox: Toolbox, name: str) -> AgentTool:
    """A tool that is not open to the agent looks just like one that does not exist."""
    if tool := toolbox.find(name):
        return tool
    nearest = suggestion(name, toolbox.revisions)
    raise NotFound(f"You have no tool {shorten(name, 80)}.{nearest}", code="unknown_tool")
