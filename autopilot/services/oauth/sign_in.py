"""The owner's sign-in, in two steps that may happen in different processes."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import parse_qsl

from django.utils import timezone

from autopilot.crypto.keys import encode_base64url
from autopilot.errors import Invalid, NotFound
from autopilot.models import Capability
from autopilot.models.sign_ins import PendingSignIn
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.node import node_keys
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth import tokens
from autopilot.services.oauth.client import OAuthClient
from autopilot.services.oauth.issuer import Issued, Refused, request_tokens
from autopilot.store import write
from autopilot.terms_version import terms_changed
from autopilot.text import shorten

PENDING_SECONDS = 15 * 60


@dataclass(frozen=True)
class Begun:
    api: str
    url: str  # Where to send the browser.
    redirect_uri: str
    scopes: list[str]


@dataclass(frozen=True)
class SignedIn:
    api: str
    scopes: list[str]
    refreshable: bool

    def as_json(self) -> dict[str, object]:
        return {"signed_in": True, "url": None, **vars(self)}


def oauth_of(capabilities: Sequence[Capability]) -> tuple[Endpoint, OAuthClient]:
    """The sign-in that these tools use. Of several, one that needs the owner."""
    found = [(at, at.oauth) for each in capabilities if (at := Endpoint.of(each.revision)) and at.oauth]
    if not found:
        raise Invalid(
            f"{capabilities[0].tool} does not use OAuth. Share it with --auth oauth.", code="not_oauth"
        )
    rows = {client.sign_in: client for _, client in found}
    sign_ins = {key: tokens.sign_in_of(client) for key, client in rows.items()}
    return max(found, key=lambda each: bool(tokens.problem_with(sign_ins[each[1].sign_in], each[0])))


def begin_sign_in(capabilities: Sequence[Capability], redirect_uri: str, *, by: Actor) -> Begun:
    """For the authorization code flow. The browser comes back to `redirect_uri`, or its address is pasted."""
    from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
    from authlib.oauth2.rfc7636 import create_s256_code_challenge

    by.check_owner()
    endpoint, client = oauth_of(capabilities)
    if not client.authorization_url:
        raise Invalid(f"{client.api} uses client credentials, so there is no page to sign in at.")
    if not redirect_uri.startswith(("http://", "https://")):
        raise Invalid(
            "Give the redirect URI that the client is registered with, as an http or https address."
        )
    tokens.client_secret_digest(endpoint)  # A missing secret is better found before the browser opens.
    state, now = secrets.token_urlsafe(32), timezone.now()
    with write():
        scopes = tokens.wanted_scopes(client.sign_in)
        PendingSignIn.objects.filter(expires_at__lte=now).delete()
        PendingSignIn.objects.create(
            state_digest=_digest(state),
            sign_in=tokens.sign_in_of(client),
            redirect_uri=redirect_uri,
            scopes=scopes,
            expires_at=now + timedelta(seconds=PENDING_SECONDS),
        )
    params = {
        **client.authorize_params,
        "code_challenge": create_s256_code_challenge(_verifier(state)),
        "code_challenge_method": "S256",
    }
    client_id = endpoint.connection.auth.client_id
    url = prepare_grant_uri(
        client.authorization_url, client_id, "code", redirect_uri, scopes, state, **params
    )
    return Begun(client.api, url, redirect_uri, scopes)


def finish_sign_in(address: str, *, by: Actor) -> SignedIn:
    """`address` is where the browser ended up; its query is enough. A state is good for one try."""
    by.check_owner()
    query = address.strip().strip("'\"<>").partition("#")[0].split("?", 1)[-1]
    params = dict(parse_qsl(query))
    state = params.get("state", "")
    if not (state and params.keys() & {"code", "error"}):
        raise Invalid(
            "That address has no code and state. Give the whole address at which the browser ended up.",
            code="bad_state",
        )
    with write():
        live = PendingSignIn.objects.filter(state_digest=_digest(state), expires_at__gt=timezone.now())
        pending = live.select_related("sign_in").first()
        if pending is None:
            raise NotFound(
                "The state in that address belongs to no sign-in under way: it is wrong, used, or more than "
                f"{PENDING_SECONDS // 60} minutes old.",
                code="bad_state",
            )
        live.delete()
        endpoint = tokens.endpoints_using(pending.sign_in_id)[0]
    if error := params.get("error"):
        said = shorten(" - ".join(filter(None, (error, params.get("error_description")))), 200)
        raise Refused(f"The sign-in was not granted ({said}).", error=error)
    assert endpoint.oauth is not None, "it was found by its sign-in"
    issued = request_tokens(
        endpoint.oauth.token_url,
        endpoint.connection,
        pending.sign_in.client_auth,
        "authorization_code",
        code=params["code"],
        redirect_uri=pending.redirect_uri,
        code_verifier=_verifier(state),
    )
    return _keep(endpoint.oauth, issued, pending.scopes, by)


def sign_in_as_client(capabilities: Sequence[Capability], *, by: Actor) -> SignedIn:
    """For the client credentials flow: get a token now, which also lifts an earlier refusal."""
    by.check_owner()
    endpoint, client = oauth_of(capabilities)
    scopes, method = tokens.wanted_scopes(client.sign_in), tokens.sign_in_of(client).client_auth
    issued = request_tokens(client.token_url, endpoint.connection, method, "client_credentials", scope=scopes)
    return _keep(client, issued, scopes, by)


def _keep(client: OAuthClient, issued: Issued, scopes: list[str], by: Actor) -> SignedIn:
    with write():
        sign_in = tokens.sign_in_of(client)
        sign_in.turn += 1  # A renewal still under way must not overwrite this.
        sign_in.doubted = False
        tokens.keep(sign_in, issued, scopes)
        audit.record(by, "sign-in", client.api, scopes=scopes)
        terms_changed()
    return SignedIn(client.api, scopes, bool(issued.refresh) or not client.authorization_url)


def _digest(state: str) -> str:
    return hashlib.sha256(state.encode(errors="replace")).hexdigest()


def _verifier(state: str) -> str:
    """PKCE's secret. Only the node's keys can derive it, so it need not be stored."""
    return encode_base64url(node_keys().derive("pkce", state.encode()))
