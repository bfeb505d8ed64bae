"""Choosing a flow and its endpoints, from what the owner gave and what the service declares."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from autopilot.errors import Invalid
from autopilot.net import check_url, is_local, origin_of
from autopilot.services.auth import Auth
from autopilot.services.connection import Connection, looks_like_credential
from autopilot.services.oauth.client import AUTHORIZATION_CODE, CLIENT_CREDENTIALS, PASSWORD, OAuthClient
from autopilot.services.oauth.presets import preset_params

_OWN_PARAMS = {
    *("response_type", "client_id", "redirect_uri", "scope", "state"),
    *("code_challenge", "code_challenge_method", "grant_type", "code", "code_verifier", "username"),
}


@dataclass(frozen=True)
class Declared:
    """A flow that a document offers. One that is found by discovery may be any."""

    scheme: str = ""
    flow: str = ""
    authorization_url: str = ""
    token_url: str = ""
    refresh_url: str = ""
    discovery: str = ""
    offline_scope: str = ""

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """Lowest for one that names its token endpoint, and needs no password."""
        return not (self.token_url or self.discovery), not self.token_url, self.flow == PASSWORD


def oauth_client(
    api: str, connection: Connection, offered: Sequence[Declared] = (), resource: str = ""
) -> OAuthClient:
    auth = connection.auth
    declared = _choose(offered, auth)
    by_hand = CLIENT_CREDENTIALS if auth.token_url and not auth.authorization_url else AUTHORIZATION_CODE
    # With a client's secret and no password, the client itself signs in at a password flow's endpoint.
    as_declared = (
        CLIENT_CREDENTIALS if declared.flow == PASSWORD and auth.client_secret_env else declared.flow
    )
    flow = _wanted_flow(auth) or as_declared or by_hand
    if auth.issuer:
        declared = Declared(declared.scheme)

    def endpoint(given: str, in_document: str, field: str) -> str:
        if given:
            check_url(given, connection.reach)
        return given or (in_document and named_endpoint(in_document, f"the document's {field}", connection))

    token_url = endpoint(auth.token_url, declared.token_url, "tokenUrl")
    browser_url = ""
    if flow == AUTHORIZATION_CODE:
        browser_url = endpoint(auth.authorization_url, declared.authorization_url, "authorizationUrl")
    client = OAuthClient(
        "",
        api,
        declared.scheme,
        flow,
        browser_url,
        token_url,
        endpoint(auth.token_url, declared.refresh_url, "refreshUrl") or token_url,
        preset_params(browser_url) | dict(auth.authorize_params),
        endpoint(auth.issuer, declared.discovery, "openIdConnectUrl"),
        resource,
        declared.offline_scope,
    )
    if connection.per_person and not client.by_browser:
        raise Invalid("--per-person needs the authorization code flow: in any other, no person signs in.")
    _check(client, auth)
    return with_sign_in(client, connection)


def with_sign_in(client: OAuthClient, connection: Connection) -> OAuthClient:
    """Tokens are never carried over to another client, account, issuer or server."""
    auth = connection.auth
    identity: list[object] = [client.api, origin_of(connection.server), client.flow]
    identity += [client.token_url, client.refresh_url, auth.client_id]
    further = [client.discovery, client.resource, auth.username, auth.username_env, auth.token_at]
    identity += filter(None, [*further, auth.token_params, auth.login_fields, auth.login_secrets])
    return replace(client, sign_in=hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest())


def named_endpoint(url: str, what: str, connection: Connection) -> str:
    """An address that someone other than the owner has named."""
    try:
        check_url(url, connection.reach)
    except Invalid as error:
        raise Invalid(f"{what} cannot be used. {error.message}", code=error.code) from None
    if is_local(url) and not any(map(is_local, filter(None, [connection.server, connection.auth.issuer]))):
        raise Invalid(f"{what} points at this computer, but its server does not.")
    return url


def _wanted_flow(auth: Auth) -> str:
    """Empty if the options do not tell."""
    if auth.oauth_flow or auth.password_env:
        return auth.oauth_flow or PASSWORD
    return AUTHORIZATION_CODE if auth.authorization_url else ""


def _choose(offered: Sequence[Declared], auth: Auth) -> Declared:
    wanted, by_hand = _wanted_flow(auth), auth.token_url or auth.issuer
    named = [each for each in offered if auth.oauth_scheme in ("", each.scheme)]
    fitting = [each for each in named if not wanted or each.flow in ("", wanted)]
    best = [each for each in fitting if each.rank == min(other.rank for other in fitting)]
    if len({each.scheme for each in best}) == 1:
        # Acting for a person who signs in is the narrower flow, and needs no client secret.
        return best[0]
    if not offered or (by_hand and named and not fitting):
        return Declared(named[0].scheme if named else "")
    choices = ", ".join(f"{each.scheme} ({each.flow or 'any'})" for each in offered)
    raise Invalid(f"--oauth-scheme and --oauth-flow must choose one of these: {choices}.")


def _check(client: OAuthClient, auth: Auth) -> None:
    if not (client.token_url or client.discovery or client.resource):
        raise Invalid("the document names no token endpoint for OAuth. Give --issuer, or --token-url.")
    if client.by_browser and not (client.authorization_url or client.is_discovered):
        raise Invalid("signing in with a browser needs --authorization-url.")
    if client.flow == CLIENT_CREDENTIALS and not auth.client_secret_env:
        raise Invalid("the client credentials flow needs --client-secret-env NAME.")
    if (client.flow == PASSWORD) != bool(auth.password_env):
        raise Invalid("the password flow, and no other, takes --username and --password-env NAME.")
    may_lack_id = client.flow == PASSWORD or (client.by_browser and client.is_discovered)
    if not auth.client_id and (auth.client_secret_env or not may_lack_id):
        raise Invalid("--auth oauth needs --client-id.")
    for flag, params in (("--authorize-param", auth.authorize_params), ("--token-param", auth.token_params)):
        for name in params.keys() & _OWN_PARAMS:
            raise Invalid(f"{flag} cannot set {name}: the node does.")
    for name in filter(looks_like_credential, auth.token_params):
        raise Invalid(f"{name} looks like a credential, and --token-param is stored and shown in plain.")
