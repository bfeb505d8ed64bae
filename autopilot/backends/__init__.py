"""The backends that need no document: tools of MCP servers, and chat models."""
