"""A sign-in, in two steps that may happen in different processes."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import parse_qsl

from django.utils import timezone

from autopilot.crypto.keys import encode_base64url
from autopilot.errors import Forbidden, Invalid, NotFound
from autopilot.models import Capability, SignIn
from autopilot.models.sign_ins import PendingSignIn
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.node import node_keys
from autopilot.people.persons import person_acting
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth import tokens
from autopilot.services.oauth.answers import Refused
from autopilot.services.oauth.discovery import find_issuer, register
from autopilot.services.oauth.grants import Granted, obtain_tokens
from autopilot.services.oauth.issuer import EXCHANGE_SECONDS, Issuer, request_tokens
from autopilot.services.oauth.presets import preset_offline_scope, preset_params
from autopilot.services.oauth.scopes import not_granted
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

    def as_json(self) -> dict[str, object]:
        return {"signed_in": False, **vars(self)}


@dataclass(frozen=True)
class SignedIn:
    api: str
    scopes: list[str]
    refreshable: bool
    not_granted: list[str]

    @property
    def caveats(self) -> str:
        lacking = f"These scopes were not granted: {' '.join(self.not_granted)}. " if self.not_granted else ""
        return (
            lacking + ("" if self.refreshable else "No refresh token came, so this sign-in may expire.")
        ).strip()

    def as_json(self) -> dict[str, object]:
        return {"signed_in": True, "url": None, **vars(self)}


def endpoint_to_sign_in(capabilities: Sequence[Capability]) -> Endpoint:
    """Of these tools' sign-ins, one that needs the owner."""
    found = [at for each in capabilities if (at := Endpoint.of(each.revision)) and at.oauth]
    if not found:
        raise Invalid(
            f"{capabilities[0].tool} has no sign-in. Share it with --auth oauth or --auth login.",
            code="not_oauth",
        )
    clients = {each.client.sign_in: each.client for each in found}
    sign_ins = {key: tokens.sign_in_of(client) for key, client in clients.items()}
    return max(found, key=lambda each: bool(tokens.problem_with(sign_ins[each.client.sign_in], each)))


def begin_sign_in(endpoint: Endpoint, redirect_uri: str, *, by: Actor) -> Begun:
    """For the authorization code flow. The browser comes back to `redirect_uri`, or its address is pasted."""
    from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
    from authlib.oauth2.rfc7636 import create_s256_code_challenge

    _check_whose(SignIn.objects.filter(id=endpoint.client.sign_in).first(), by)
    client, auth, deadline = endpoint.client, endpoint.connection.auth, time.monotonic() + EXCHANGE_SECONDS
    if not client.by_browser:
        raise Invalid(f"{client.api} gets its tokens by itself, so there is no page to sign in at.")
    if not redirect_uri.startswith(("http://", "https://")):
        raise Invalid(
            "Give the redirect URI that the client is registered with, as an http or https address."
        )
    tokens.secrets_digest(endpoint)  # A missing secret is better found before the browser opens.
    sign_in = tokens.reserve(client)
    issuer = find_issuer(endpoint, tokens.issuer_of(sign_in), deadline)
    scopes = tokens.wanted_scopes(endpoint) or list(issuer.scopes)
    # Alone, it would take the place of the scopes that the issuer gives by default.
    offline = preset_offline_scope(issuer.authorization_url) or ("" if auth.scopes else issuer.offline_scope)
    scopes += [offline] if scopes and offline and offline not in scopes else []
    if not auth.client_id:
        issuer = register(endpoint, issuer, redirect_uri, scopes, deadline)
    state, now = secrets.token_urlsafe(32), timezone.now()
    with write():
        PendingSignIn.objects.filter(expires_at__lte=now).delete()
        PendingSignIn.objects.create(
            state_digest=_digest(state),
            sign_in=tokens.sign_in_of(client),
            redirect_uri=redirect_uri,
            scopes=scopes,
            sealed=tokens.sealed(client.sign_in, endpoint=endpoint.dump(), issuer=vars(issuer)),
            expires_at=now + timedelta(seconds=PENDING_SECONDS),
        )
    params = {
        "resource": issuer.resource,
        **preset_params(issuer.authorization_url),
        **client.authorize_params,
    }
    url = prepare_grant_uri(
        issuer.authorization_url,
        auth.client_id or issuer.client_id,
        "code",
        redirect_uri,
        scopes,
        state,
        **{name: value for name, value in params.items() if value},
        code_challenge=create_s256_code_challenge(_verifier(state)),
        code_challenge_method="S256",
    )
    return Begun(client.api, url, redirect_uri, scopes)


def finish_sign_in(address: str, *, by: Actor) -> SignedIn:
    """`address` is where the browser ended up; its query is enough. A state is good for one try."""
    person_acting(by)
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
        pending = live.exclude(sealed=b"").select_related("sign_in").first()
        if pending is None:
            raise NotFound(
                "The state in that address belongs to no sign-in under way: it is wrong, used, or more than "
                f"{PENDING_SECONDS // 60} minutes old.",
                code="bad_state",
            )
        _check_whose(pending.sign_in, by)
        live.delete()
    begun = tokens.unsealed(pending.sign_in_id, pending.sealed)
    endpoint, issuer = Endpoint.load(begun["endpoint"]), Issuer(**begun["issuer"])
    if error := params.get("error"):
        said = shorten(" - ".join(filter(None, (error, params.get("error_description")))), 200)
        raise Refused(f"The sign-in was not granted ({said}).", error=error)
    # RFC 9207: one issuer must not be handed the code that another has given.
    if issuer.name and params.get("iss", "" if issuer.names_itself else issuer.name) != issuer.name:
        raise Refused("The browser came back from another issuer than the one that it was sent to.", error="")
    issued = request_tokens(
        endpoint,
        issuer,
        pending.sign_in.client_auth,
        time.monotonic() + EXCHANGE_SECONDS,
        grant_type="authorization_code",
        code=params["code"],
        redirect_uri=pending.redirect_uri,
        code_verifier=_verifier(state),
    )
    return _keep(endpoint, Granted(issued, issuer, pending.scopes), by)


def authorize(endpoint: Endpoint, redirect_uri: str, *, by: Actor) -> Begun | SignedIn:
    if endpoint.client.by_browser:
        return begin_sign_in(endpoint, redirect_uri, by=by)
    return sign_in_now(endpoint, by=by)


def sign_in_now(endpoint: Endpoint, *, by: Actor) -> SignedIn:
    """Where no browser is needed: get a token now, which also lifts an earlier refusal."""
    by.check_owner()
    if endpoint.client.by_browser:
        raise Invalid(f"Signing in to {endpoint.client.api} needs a browser.")
    return _keep(endpoint, obtain_tokens(tokens.reserve(endpoint.client), endpoint, look_again=True), by)


def _keep(endpoint: Endpoint, granted: Granted, by: Actor) -> SignedIn:
    client, issued = endpoint.client, granted.issued
    with write():
        sign_in = tokens.sign_in_of(client)
        sign_in.turn += 1  # A renewal still under way must not overwrite this.
        sign_in.doubted_at = None
        tokens.keep(sign_in, endpoint, issued, granted.issuer, granted.asked)
        audit.record(by, "sign-in", client.api, scopes=sign_in.scopes)
        terms_changed()
    refreshable = bool(issued.refresh) or not client.by_browser
    return SignedIn(client.api, sign_in.scopes, refreshable, not_granted(granted.asked, issued.scopes))


def _check_whose(sign_in: SignIn | None, by: Actor) -> None:
    """Or one person could be led to put their account in another's hands."""
    if sign_in is None or sign_in.person_id is None:
        by.check_owner()
    elif sign_in.person_id != person_acting(by).id:
        raise Forbidden("This sign-in was begun by another person.")


def _digest(state: str) -> str:
    return hashlib.sha256(state.encode(errors="replace")).hexdigest()


def _verifier(state: str) -> str:
    """PKCE's secret. Only the node's keys can derive it, so it need not be stored."""
    return encode_base64url(node_keys().derive("pkce", state.encode()))
