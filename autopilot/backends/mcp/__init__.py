"""Tools of an MCP server, reached through a command or over HTTP."""

from autopilot.backends.mcp.backend import McpBackend

__all__ = ["McpBackend"]
