"""Our OAuth client at one issuer."""

from collections.abc import Mapping
from dataclasses import dataclass

from autopilot.net import origin_of

AUTHORIZATION_CODE = "authorization-code"
CLIENT_CREDENTIALS = "client-credentials"
FLOWS = {AUTHORIZATION_CODE: "authorizationCode", CLIENT_CREDENTIALS: "clientCredentials"}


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

    @property
    def issuers(self) -> set[str]:
        return {origin_of(self.token_url), origin_of(self.refresh_url)}
