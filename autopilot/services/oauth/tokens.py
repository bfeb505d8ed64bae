"""The stored tokens of a sign-in: whether they will do, and what the API makes of them."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from autopilot.crypto.sealing import Payload, seal, unseal
from autopilot.errors import NotReady, Unavailable
from autopilot.models import Capability
from autopilot.models.capabilities import CapabilityQuerySet
from autopilot.models.sign_ins import SignIn
from autopilot.people.node import node_keys
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth.client import CLIENT_CREDENTIALS, OAuthClient
from autopilot.services.oauth.issuer import Issued
from autopilot.services.oauth.scopes import covers, narrowest_cover
from autopilot.services.secrets import secret_value
from autopilot.store import write
from autopilot.terms_version import terms_changed

RENEW_BEFORE_EXPIRY = timedelta(minutes=1)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Held:
    """Tokens in the clear, with the row as it was when they were read."""

    sign_in: SignIn
    access: str
    refresh: str


def sign_in_of(client: OAuthClient) -> SignIn:
    sign_in = SignIn.objects.filter(id=client.sign_in).first()
    if sign_in is None:
        raise NotReady(f"The sign-in of {client.api} was removed.")
    return sign_in


def endpoints_using(sign_in_id: str) -> list[Endpoint]:
    tools = _tools_using(sign_in_id).order_by("-revision__created_at")
    return [endpoint for each in tools if (endpoint := Endpoint.of(each.revision))]


def wanted_scopes(sign_in_id: str) -> list[str]:
    return narrowest_cover(endpoint.scope_choices for endpoint in endpoints_using(sign_in_id))


def drop_unused_sign_ins() -> None:
    """Call inside `write()`."""
    for sign_in_id in list(SignIn.objects.values_list("id", flat=True)):
        if not _tools_using(sign_in_id).exists():
            SignIn.objects.filter(id=sign_in_id).delete()


def problem_with(sign_in: SignIn, endpoint: Endpoint) -> str:
    """Why the owner must sign in before this tool can run, or an empty text."""
    if sign_in.refusal and not _secret_changed(sign_in, endpoint):
        return sign_in.refusal
    if _unattended(endpoint):
        return ""
    if not sign_in.sealed_tokens:
        return "Nobody has signed in to the API yet."
    if not covers(sign_in.scopes, endpoint.scope_choices):
        return "The sign-in does not cover all the scopes that are needed now."
    if has_expired(sign_in) and not sign_in.refreshable:
        return "The sign-in has expired, and the issuer gave no refresh token."
    return ""


def is_due(sign_in: SignIn, endpoint: Endpoint) -> bool:
    if not is_usable(sign_in, endpoint):
        return True
    renewable = sign_in.refreshable or _unattended(endpoint)
    return renewable and has_expired(sign_in, within=RENEW_BEFORE_EXPIRY)


def is_usable(sign_in: SignIn, endpoint: Endpoint) -> bool:
    return (
        bool(sign_in.sealed_tokens)
        and covers(sign_in.scopes, endpoint.scope_choices)
        and not has_expired(sign_in)
    )


def has_expired(sign_in: SignIn, within: timedelta = timedelta()) -> bool:
    return sign_in.expires_at is not None and sign_in.expires_at <= timezone.now() + within


def held_by(client: OAuthClient) -> Held:
    sign_in = sign_in_of(client)
    if not sign_in.sealed_tokens:
        raise sign_in_needed(sign_in.refusal or "Nobody has signed in to the API yet.", client)
    return opened(sign_in)


def sign_in_needed(problem: str, client: OAuthClient) -> NotReady:
    return NotReady(f"{problem} Run `bnw rest authorize {client.api}`.", code="sign_in_needed")


def opened(sign_in: SignIn) -> Held:
    tokens = json.loads(unseal(sign_in.sealed_tokens, node_keys(), f"oauth/{sign_in.id}").data)
    return Held(sign_in, tokens["access"], tokens["refresh"])


def keep(sign_in: SignIn, issued: Issued, scopes: Sequence[str]) -> None:
    """Call inside `write()`, with a row read there."""
    tokens = json.dumps({"version": 1, "access": issued.access, "refresh": issued.refresh}).encode()
    sign_in.sealed_tokens = seal(Payload(tokens), [node_keys().public], f"oauth/{sign_in.id}")
    sign_in.scopes = list(scopes)
    sign_in.expires_at = (
        None if issued.lifetime is None else timezone.now() + timedelta(seconds=issued.lifetime)
    )
    sign_in.refreshable = bool(issued.refresh)
    sign_in.client_auth = issued.client_auth
    sign_in.refusal = sign_in.refused_secret = sign_in.failure = ""
    sign_in.renewing_since = None
    sign_in.save()


def note_answer(held: Held, status: int) -> None:
    """A first 401 only ends the access token. One for its successor means that the sign-in is refused."""
    if status != 401 and not held.sign_in.doubted:
        return
    try:
        with write():
            sign_in = SignIn.objects.filter(
                id=held.sign_in.id, sealed_tokens=held.sign_in.sealed_tokens
            ).first()
            if sign_in is None or (status == 401 and sign_in.doubted and has_expired(sign_in)):
                return  # Other calls have dealt with this token.
            if status == 401:
                sign_in.expires_at = timezone.now()
                if sign_in.doubted:
                    sign_in.refusal = "The API refuses the sign-in, even with a fresh token."
            sign_in.doubted = status == 401
            sign_in.save()
            terms_changed()
    except Unavailable as error:
        # The call has happened, and its answer matters more. The next call can make this note.
        logger.warning("The state of a sign-in was not stored: %s", error.message)


def client_secret_digest(endpoint: Endpoint) -> str:
    name = endpoint.connection.auth.client_secret_env
    return node_keys().derive("client secret", secret_value(name).encode() if name else b"").hex()


def _secret_changed(sign_in: SignIn, endpoint: Endpoint) -> bool:
    try:
        return bool(sign_in.refused_secret) and sign_in.refused_secret != client_secret_digest(endpoint)
    except NotReady:  # Only the running node has it, in its environment.
        return False


def _unattended(endpoint: Endpoint) -> bool:
    return endpoint.oauth is not None and endpoint.oauth.flow == CLIENT_CREDENTIALS


def _tools_using(sign_in_id: str) -> CapabilityQuerySet:
    return Capability.objects.shared().filter(revision__config__oauth__sign_in=sign_in_id).for_listing()
