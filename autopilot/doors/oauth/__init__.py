"""The OAuth 2.1 authorization server through which MCP clients sign in, on Authlib."""
