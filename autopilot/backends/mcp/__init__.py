"""Tools of an MCP server, reached through a command or over HTTP."""

from autopilot.backends.mcp.backend import McpBackend
from autopilot.backends.mcp.review import Listing, list_mcp_tools
from autopilot.backends.mcp.server import McpServer, Program
from autopilot.backends.mcp.sharing import McpRequest, add_mcp

__all__ = ["Listing", "McpBackend", "McpRequest", "McpServer", "Program", "add_mcp", "list_mcp_tools"]
