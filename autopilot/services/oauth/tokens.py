"""The stored tokens of a sign-in: whether they will do, and what the API makes of them."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from autopilot.crypto.sealing import Payload, seal, unseal
from autopilot.errors import NotReady, Unavailable
from autopilot.models import Capability
from autopilot.models.capabilities import CapabilityQuerySet
from autopilot.models.sign_ins import SignIn
from autopilot.people.node import node_keys
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth.answers import Issued
from autopilot.services.oauth.client import OAuthClient
from autopilot.services.oauth.issuer import Issuer
from autopilot.services.oauth.scopes import covers, narrowest_cover, not_granted
from autopilot.services.personal import SHARED_PART
from autopilot.services.secrets import secret_value
from autopilot.store import database_errors, write
from autopilot.terms_version import terms_changed

RENEW_BEFORE_EXPIRY = timedelta(minutes=1)
_DOUBT_AGAIN_AFTER = timedelta(minutes=1)  # If the API has accepted no token meanwhile.
_RESERVED_FOR = timedelta(days=1)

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


def reserve(client: OAuthClient) -> SignIn:
    """An MCP server wants a sign-in before it lists its tools, so before there is a service to own one."""
    with write():
        return SignIn.objects.get_or_create(id=client.sign_in)[0]


def wanted_scopes(endpoint: Endpoint) -> list[str]:
    others = (Endpoint.of(each.revision) for each in _tools_using(endpoint.client.sign_in))
    return narrowest_cover(each.scope_choices for each in (endpoint, *others) if each)


def drop_unused_sign_ins() -> None:
    """Call inside `write()`."""
    reserved = Q(service=None, created_at__gt=timezone.now() - _RESERVED_FOR)
    for sign_in_id in list(SignIn.objects.exclude(reserved).values_list("id", flat=True)):
        if not _tools_using(sign_in_id).exists():
            SignIn.objects.filter(id=sign_in_id).delete()


def problem_with(sign_in: SignIn, endpoint: Endpoint) -> str:
    """Why the owner must sign in before this tool can run, or an empty text."""
    if sign_in.refusal and not _secret_changed(sign_in, endpoint):
        return sign_in.refusal
    if not endpoint.client.by_browser:
        return ""
    if not sign_in.sealed_tokens:
        return "Nobody has signed in to the API yet."
    if not covers(sign_in.scopes, endpoint.scope_choices):
        return "The sign-in was not granted all the scopes that are needed now."
    if has_expired(sign_in) and not sign_in.refreshable:
        return "The sign-in has expired, and the issuer gave no refresh token."
    return ""


def is_due(sign_in: SignIn, endpoint: Endpoint) -> bool:
    if not is_usable(sign_in, endpoint):
        return True
    renewable = sign_in.refreshable or not endpoint.client.by_browser
    return renewable and (sign_in.doubted or has_expired(sign_in, within=RENEW_BEFORE_EXPIRY))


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
    command = "provider" if client.resource else "rest"
    return NotReady(f"{problem} Run `bnw {command} authorize {client.api}`.", code="sign_in_needed")


def sealed(sign_in_id: str, **content: object) -> bytes:
    payload = Payload(json.dumps({"version": 1, **content}).encode())
    return seal(payload, [node_keys().public], f"oauth/{sign_in_id}")


def unsealed(sign_in_id: str, data: bytes | memoryview) -> dict[str, Any]:
    return dict(json.loads(unseal(data, node_keys(), f"oauth/{sign_in_id}").data))


def opened(sign_in: SignIn) -> Held:
    tokens = unsealed(sign_in.id, sign_in.sealed_tokens)
    return Held(sign_in, tokens["access"], tokens["refresh"])


def issuer_of(sign_in: SignIn) -> Issuer | None:
    """As discovery found it."""
    return Issuer(**unsealed(sign_in.id, sign_in.sealed_issuer)["issuer"]) if sign_in.sealed_issuer else None


def issuer_urls(client: OAuthClient) -> list[str]:
    found = None
    with suppress(NotReady, Unavailable), database_errors():
        found = issuer_of(sign_in_of(client)) if client.is_discovered else None
    return [*client.issuers, found.token_url if found else ""]


def keep(sign_in: SignIn, endpoint: Endpoint, issued: Issued, issuer: Issuer, asked: Sequence[str]) -> None:
    """Call inside `write()`, with a row read there."""
    auth, client = endpoint.connection.auth, endpoint.client
    sign_in.sealed_tokens = sealed(sign_in.id, access=issued.access, refresh=issued.refresh)
    sign_in.sealed_issuer = sealed(sign_in.id, issuer=vars(issuer)) if client.is_discovered else b""
    # Only a document says which tool needs which scope, and only a person can be asked for more.
    lacking = not_granted(asked, issued.scopes) if client.by_browser and not auth.scopes else []
    sign_in.scopes = sorted({*asked, *(issued.scopes or ())} - set(lacking)) if lacking else list(asked)
    lifetime = auth.token_lifetime if issued.lifetime is None else issued.lifetime
    sign_in.expires_at = None if lifetime is None else timezone.now() + timedelta(seconds=lifetime)
    sign_in.refreshable = bool(issued.refresh)
    sign_in.client_auth = issued.client_auth
    sign_in.refusal = sign_in.refused_secret = sign_in.failure = ""
    sign_in.renewing_since, sign_in.doubted = None, False
    sign_in.save()


def note_answer(held: Held, status: int) -> None:
    """A 401 only asks for a fresh token: it may concern one operation, and any caller can cause it."""
    last, now = held.sign_in.doubted_at, timezone.now()
    if (last and now - last < _DOUBT_AGAIN_AFTER) if status == 401 else last is None:
        return
    try:
        with write():
            same_token = SignIn.objects.filter(id=held.sign_in.id, sealed_tokens=held.sign_in.sealed_tokens)
            if same_token.update(doubted=status == 401, doubted_at=now if status == 401 else None):
                terms_changed()
    except Unavailable as error:
        # The call has happened, and its answer matters more. The next call can make this note.
        logger.warning("The state of a sign-in was not stored: %s", error.message)


def secrets_digest(endpoint: Endpoint) -> str:
    """Of all that the issuer may have refused, and that the owner can mend without another sign-in."""
    auth = endpoint.connection.auth
    values = [*map(secret_value, auth.sign_in_secrets), auth.client_auth]
    return node_keys().derive("client secret", "\0".join(filter(None, values)).encode()).hex()


def _secret_changed(sign_in: SignIn, endpoint: Endpoint) -> bool:
    try:
        return bool(sign_in.refused_secret) and sign_in.refused_secret != secrets_digest(endpoint)
    except NotReady:  # Only the running node has it, in its environment.
        return False


def _tools_using(sign_in_id: str) -> CapabilityQuerySet:
    using = Q(revision__config__oauth__sign_in__startswith=sign_in_id[:SHARED_PART])
    return Capability.objects.shared().filter(using).for_listing()
