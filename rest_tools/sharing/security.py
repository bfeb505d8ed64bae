"""What a document says about authentication. OAuth's endpoints come from there and from nowhere else."""

import hashlib
import json
from urllib.parse import urlsplit

from autopilot.errors import Invalid
from autopilot.net import check_url, is_local, origin_of
from autopilot.services.auth import KEY_LOCATIONS, Auth
from autopilot.services.connection import Connection
from autopilot.services.oauth.client import AUTHORIZATION_CODE, CLIENT_CREDENTIALS, FLOWS, OAuthClient
from rwx.openapi import Document, Flow

# Google gives a refresh token only when asked in this way, and on a later sign-in only after consent.
_PRESET_PARAMS = {"accounts.google.com": {"access_type": "offline", "prompt": "consent"}}


_OWN_PARAMS = {
    "response_type",
    "client_id",
    "redirect_uri",
    "scope",
    "state",
    "code_challenge",
    "code_challenge_method",
}


def declared_auth(document: Document) -> list[Auth]:
    """What the document's security schemes suggest, with the owner's part left empty."""
    found = []
    for scheme in document.security_schemes.values():
        if scheme.type == "http" and scheme.scheme in ("bearer", "basic"):
            found.append(Auth(scheme.scheme))
        elif scheme.type == "apiKey" and scheme.location in KEY_LOCATIONS and scheme.parameter:
            found.append(Auth("api-key", api_key_name=scheme.parameter, api_key_in=scheme.location))
        elif scheme.type == "oauth2":
            found.append(Auth("oauth", oauth_scheme=scheme.name))
    return found


def client_from(document: Document, connection: Connection, api: str) -> OAuthClient:
    auth = connection.auth
    # Relative endpoints belong to the server that is called, which need not be the document's.
    on_server = Document.from_raw(document.raw | {"paths": {}, "servers": [{"url": connection.server}]})
    scheme, name, flow = _choose_flow(on_server, auth)
    if name == CLIENT_CREDENTIALS and not auth.client_secret_env:
        raise Invalid("the client credentials flow needs --client-secret-env NAME.")
    for param in auth.authorize_params.keys() & _OWN_PARAMS:
        raise Invalid(f"--authorize-param cannot set {param}: the node does.")
    token_url = _endpoint(flow.token_url, "tokenUrl", connection)
    refresh_url = _endpoint(flow.refresh_url or token_url, "refreshUrl", connection)
    browser_url = (
        _endpoint(flow.authorization_url, "authorizationUrl", connection)
        if name == AUTHORIZATION_CODE
        else ""
    )
    params = _PRESET_PARAMS.get(urlsplit(browser_url).hostname or "", {}) | dict(auth.authorize_params)
    # Tokens are never carried over to another client, issuer or server.
    identity = [api, origin_of(connection.server), name, token_url, refresh_url, auth.client_id]
    sign_in = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    return OAuthClient(sign_in, api, scheme, name, browser_url, token_url, refresh_url, params)


def _choose_flow(document: Document, auth: Auth) -> tuple[str, str, Flow]:
    offered = [
        (scheme.name, name, scheme.flows[key])
        for scheme in document.security_schemes.values()
        for name, key in FLOWS.items()
        if key in scheme.flows
    ]
    fitting = [
        each for each in offered if auth.oauth_scheme in ("", each[0]) and auth.oauth_flow in ("", each[1])
    ]
    if len({scheme for scheme, _, _ in fitting}) == 1:
        # Acting for a person who signs in is the narrower of the two, and needs no client secret.
        return fitting[0]
    if not offered:
        raise Invalid(
            "the document declares no OAuth scheme with an authorization code or client credentials flow."
        )
    choices = ", ".join(f"{scheme} ({name})" for scheme, name, _ in offered)
    raise Invalid(f"--oauth-scheme and --oauth-flow must choose one of these: {choices}.")


def _endpoint(url: str | None, field: str, connection: Connection) -> str:
    if not url:
        raise Invalid(f"the document's OAuth flow has no {field}.")
    try:
        check_url(url, connection.reach)
    except Invalid as error:
        raise Invalid(f"the document's {field} cannot be used. {error.message}", code=error.code) from None
    if is_local(url) and not is_local(connection.server):
        raise Invalid(f"the document's {field} points at this computer, but its server does not.")
    return url
