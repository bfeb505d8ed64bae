"""Getting tokens without the owner: by a refresh token, or by the secrets that the node holds."""

import time
from dataclasses import dataclass, replace

from autopilot.models.sign_ins import SignIn
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth import tokens
from autopilot.services.oauth.answers import Issued
from autopilot.services.oauth.client import LOGIN, PASSWORD
from autopilot.services.oauth.discovery import find_issuer
from autopilot.services.oauth.issuer import EXCHANGE_SECONDS, Issuer, request_tokens
from autopilot.services.oauth.login import log_in
from autopilot.services.secrets import secret_value


@dataclass(frozen=True)
class Granted:
    issued: Issued
    issuer: Issuer
    asked: list[str]  # The scopes.


def obtain_tokens(sign_in: SignIn, endpoint: Endpoint, *, look_again: bool = False) -> Granted:
    """Raises Refused, or NotSent. Endpoints that were discovered once are kept, unless `look_again`."""
    client, auth, deadline = endpoint.client, endpoint.connection.auth, time.monotonic() + EXCHANGE_SECONDS
    issuer = tokens.issuer_of(sign_in)
    if issuer is None or look_again:
        issuer = find_issuer(endpoint, issuer, deadline)
    if client.flow == LOGIN:
        return Granted(log_in(endpoint, deadline), issuer, [])
    if client.by_browser:
        scopes, grant = (
            sign_in.scopes,
            {"grant_type": "refresh_token", "refresh_token": tokens.opened(sign_in).refresh},
        )
    else:
        scopes = tokens.wanted_scopes(endpoint) or list(issuer.scopes)
        grant = {"grant_type": "client_credentials", "scope": " ".join(scopes)}
    if client.flow == PASSWORD:
        user = secret_value(auth.username_env) if auth.username_env else auth.username
        grant |= {"grant_type": PASSWORD, "username": user, "password": secret_value(auth.password_env)}
    issued = request_tokens(endpoint, issuer, sign_in.client_auth, deadline, **grant)
    return Granted(replace(issued, refresh=issued.refresh or grant.get("refresh_token", "")), issuer, scopes)
