"""Finding an agent's tool, by its name or by words."""

from collections.abc import Iterable, Sequence
from typing import Any

from autopilot.doors.mcp.contacts import CALL_PATIENCE_SECONDS, remote_node
from autopilot.doors.mcp.exchange import Exchange
from autopilot.doors.mcp.offered import prefix_of
from autopilot.doors.mcp.toolbox import Toolbox
from autopilot.doors.mcp.tools import AgentTool
from autopilot.errors import NotFound
from autopilot.runtime.threads import in_thread
from autopilot.search.catalog import search_tools
from autopilot.text import shorten, suggestion


async def find_tool(exchange: Exchange, name: str) -> AgentTool:
    """A tool that is not open to the agent looks just like one that does not exist."""
    toolbox = await in_thread(exchange.open_toolbox)
    if tool := await in_thread(toolbox.find, name):
        return tool
    offered: Iterable[str] = ()
    for node in toolbox.nodes:
        if name.startswith(prefix_of(node)):
            there = remote_node(node)
            await there.refresh(0 if name in there.tools else CALL_PATIENCE_SECONDS)
            if tool := there.tools.get(name):
                return tool
            if not there.answered:
                raise NotFound(f"{node}'s node has not said what it offers. Try later.", code="unknown_tool")
            offered = there.tools
    nearest = await in_thread(lambda: suggestion(name, offered or toolbox.revisions))
    raise NotFound(f"You have no tool {shorten(name, 80)}.{nearest}", code="unknown_tool")


def search(toolbox: Toolbox, offered: Sequence[AgentTool], query: str, limit: int) -> dict[str, Any]:
    foreign = tuple(tool.foreign_entry for tool in offered)
    found = search_tools(tuple(toolbox.revisions.values()), foreign, query, limit)
    return {"tools": [{"name": each.name, "summary": each.summary, "letter": each.letter} for each in found]}
