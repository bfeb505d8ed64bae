"""Signing in to an API with OAuth 2: client credentials, or an authorization code with PKCE."""
