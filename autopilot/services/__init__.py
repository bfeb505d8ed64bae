"""What every connected API, MCP server and model has: an address, consents, credentials and sign-ins."""
