"""The door for agents: their tools over MCP. Only `protocol` imports the SDK, which takes a second."""
