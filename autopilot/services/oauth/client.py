"""How the node gets a service's tokens, as a tool's configuration records it."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from typing import Any

from autopilot.net import origin_of

AUTHORIZATION_CODE = "authorization-code"
CLIENT_CREDENTIALS = "client-credentials"
PASSWORD = "password"
LOGIN = "login"  # No flow of OAuth's: an operation of the API itself.
FLOWS = {AUTHORIZATION_CODE: "authorizationCode", CLIENT_CREDENTIALS: "clientCredentials", PASSWORD: PASSWORD}
OFFLINE_SCOPES = ("offline_access", "offline.access")


@dataclass(frozen=True)
class OAuthClient:
    sign_in: str  # The id of the tokens' row.
    api: str
    scheme: str
    flow: str
    authorization_url: str
    token_url: str
    refresh_url: str
    authorize_params: Mapping[str, str]
    discovery: str = ""  # An issuer or its metadata, where the endpoints are looked up at a sign-in.
    resource: str = ""  # An MCP server's address. Without an endpoint or an issuer, it is asked for one.
    offline_scope: str = ""  # The scope for which the issuer gives a refresh token.
    login: Mapping[str, Any] | None = None  # Its `method`, `media_type`, and the `places` of its parameters.

    def dump(self) -> dict[str, Any]:
        """An unused option leaves no trace, so that a new one revises no tool."""
        kept = {each.name for each in fields(self) if each.default is MISSING}
        return {name: value for name, value in vars(self).items() if value or name in kept}

    @property
    def by_browser(self) -> bool:
        return self.flow == AUTHORIZATION_CODE

    @property
    def is_discovered(self) -> bool:
        return bool(self.discovery) or not self.token_url

    @property
    def issuers(self) -> set[str]:
        return {origin_of(url) for url in (self.token_url, self.refresh_url, self.discovery) if url}
