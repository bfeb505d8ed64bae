"""Asking an issuer's token endpoint for tokens."""

from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import urlencode

from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth.answers import FORM, Issued, Refused, ask, fields_of, issued_in, refusal_in
from autopilot.services.oauth.client import OAuthClient
from autopilot.services.secrets import secret_value

EXCHANGE_SECONDS = 20
CLIENT_ERRORS = {
    *("invalid_client", "unauthorized_client", "invalid_client_id"),
    *("bad_client_secret", "incorrect_client_credentials"),
}
_BASIC, _POST, _NO_SECRET = "client_secret_basic", "client_secret_post", "none"
_STANDARD_PLACE = "body.access_token"
_SLACK_USER_PLACE = "body.authed_user.access_token"


@dataclass(frozen=True, repr=False)
class Issuer:
    """Its endpoints, and our client there."""

    authorization_url: str
    token_url: str
    refresh_url: str
    resource: str = ""
    offline_scope: str = ""
    # Known only by discovery
    name: str = ""
    names_itself: bool = False  # To the browser that it sends back, as `iss`.
    scopes: Sequence[str] = ()  # Those that the resource asks for.
    registration_url: str = ""
    client_id: str = ""  # That it gave us when we registered.
    client_secret: str = ""

    @classmethod
    def named_by(cls, client: OAuthClient) -> Self:
        urls = (client.authorization_url, client.token_url, client.refresh_url)
        return cls(*urls, client.resource, client.offline_scope)


def request_tokens(
    endpoint: Endpoint, issuer: Issuer, known_method: str, deadline: float, **grant: str
) -> Issued:
    """Raises Refused, or NotSent (no call to the API was made) where trying later may work.

    A document does not say how the issuer takes a client secret. If it turns the client away, which
    spends no grant, the other way is tried; `known_method` is the way that worked last time.
    """
    auth = endpoint.connection.auth
    secret = secret_value(auth.client_secret_env) if auth.client_secret_env else issuer.client_secret
    if not secret or auth.client_auth:
        method = f"client_secret_{auth.client_auth}" if secret else _NO_SECRET
        return _attempt(endpoint, issuer, secret, method, deadline, grant)
    first, second = (_POST, _BASIC) if known_method == _POST else (_BASIC, _POST)
    try:
        return _attempt(endpoint, issuer, secret, first, deadline, grant)
    except Refused as refusal:
        # An issuer that ignores the header finds client_id missing, and may call that anything.
        doubtful = {"invalid_client"} if known_method else {*CLIENT_ERRORS, "invalid_request", ""}
        if refusal.error not in doubtful:
            raise
        try:
            return _attempt(endpoint, issuer, secret, second, deadline, grant)
        except Refused as again:
            raise (refusal if again.error == "invalid_client" and refusal.error else again) from None


def _attempt(
    endpoint: Endpoint, issuer: Issuer, secret: str, method: str, deadline: float, grant: Mapping[str, str]
) -> Issued:
    from authlib.oauth2 import ClientAuth  # Slow to import, and most calls find their token stored.

    auth, refreshing = endpoint.connection.auth, "refresh_token" in grant
    url = issuer.refresh_url if refreshing else issuer.token_url
    # A flow without a sign-in page has only this request to take that page's parameters.
    further = {} if endpoint.client.by_browser else auth.authorize_params
    params = {"resource": issuer.resource, **further, **auth.token_params, **grant}
    headers: MutableMapping[str, str] = {"Content-Type": FORM}
    body = urlencode({name: each for name, each in params.items() if each})
    if client_id := auth.client_id or issuer.client_id:
        _, headers, body = ClientAuth(client_id, secret, method).prepare("POST", url, headers, body)
    answer = ask("POST", url, endpoint.connection, deadline, headers, body.encode())
    places = [auth.token_at] if auth.token_at else [_STANDARD_PLACE, _SLACK_USER_PLACE]
    for place in [*places, _STANDARD_PLACE] if refreshing else places:
        if answer.status < 300 and (issued := issued_in(fields_of(answer), place)):
            return replace(issued, client_auth=method)
    if answer.status < 300 and "error" not in fields_of(answer):
        raise Refused(f"The issuer's answer has no token at {places[0]}. See --token-at.", error="")
    hidden = [secret, *(grant.get(name, "") for name in ("refresh_token", "code", "password"))]
    raise refusal_in(answer, url, hidden)
