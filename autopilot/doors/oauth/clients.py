"""Who a client is: by the metadata document at its id, or by what it registered."""

import hmac
import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from authlib.oauth2.rfc6749 import ClientMixin
from django.utils import timezone

from autopilot.doors.oauth.addresses import is_redirect_uri, is_same_redirect, parsed
from autopilot.errors import BnwError, Invalid, TooMany
from autopilot.home import node_url
from autopilot.models import OAuthClient
from autopilot.net import Reach, fetch, is_local, origin_of
from autopilot.people.consents import TOKEN_PREFIX
from autopilot.people.tokens import hash_token
from autopilot.schemas import read_json
from autopilot.store import write
from autopilot.text import shorten, visible

AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]
GRANT_TYPES = ["authorization_code", "refresh_token"]
MAX_METADATA_BYTES = 16 << 10
MAX_REDIRECT_URIS = 10
MAX_UNUSED = 200
UNUSED_LIFETIME = timedelta(days=1)
_TIME_TO_CONSENT = timedelta(minutes=15)


@dataclass
class Client(ClientMixin):
    row: OAuthClient

    def get_client_id(self) -> str:
        return self.row.id

    def get_default_redirect_uri(self) -> None:
        return None

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return any(is_same_redirect(each, redirect_uri) for each in self.row.redirect_uris)

    def check_client_secret(self, client_secret: str) -> bool:
        return hmac.compare_digest(hash_token(client_secret), self.row.secret_hash)

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method != "none") == bool(self.row.secret_hash)

    def get_allowed_scope(self, scope: str | None) -> str:
        return ""  # The person chooses what it may use, whatever it asks for.

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in GRANT_TYPES


def has_document(client_id: str) -> bool:
    return client_id.startswith("https://")


def stored_client(client_id: str) -> Client | None:
    current = OAuthClient.objects.filter(expires_at__gt=timezone.now())
    row = current.filter(id=client_id).first() if client_id.isprintable() else None
    return Client(row) if row else None


def published_client(address: str) -> Client:
    """Unsaved. Only for a person who is signed in, so that no stranger can make the node fetch."""
    url = parsed(address)
    if url is None or url.href != address or url.pathname == "/":
        raise Invalid("The client's id is not a plain https address with a path.")
    if is_local(address) and not is_local(node_url()):
        raise Invalid("The client's id names this node's own machine.")
    try:
        accept = {"Accept": "application/json"}
        answer = fetch("GET", address, reach=Reach(), timeout=5, headers=accept, max_bytes=MAX_METADATA_BYTES)
    except BnwError:  # The cause would tell a member what a name resolves to on the node's network.
        answer = None
    if answer is None or answer.status != 200:
        raise Invalid(
            f"The client's metadata could not be fetched from {origin_of(address)}. It must be public, of at "
            "most 16 KiB, and answered with status 200 within 5 seconds."
        )
    metadata = _metadata(answer.body)
    if metadata.get("client_id") != address:
        raise Invalid("The client's metadata document is for another client_id.")
    methods = metadata.get("token_endpoint_auth_methods_supported")
    if metadata.get("token_endpoint_auth_method", "none") != "none" and not (
        isinstance(methods, list) and "none" in methods
    ):
        raise Invalid("A client with a metadata document must be able to use the token method `none`.")
    return Client(_described(address, metadata))


def register(body: bytes) -> dict[str, Any]:
    """RFC 7591. The answer holds what was registered, which may be less than was asked for."""
    metadata = _metadata(body)
    row = _described(secrets.token_urlsafe(24), metadata)
    method = metadata.get("token_endpoint_auth_method", "client_secret_basic")
    if method not in AUTH_METHODS:
        raise Invalid(f"token_endpoint_auth_method must be one of {', '.join(AUTH_METHODS)}.")
    answer = {
        "client_id": row.id,
        "client_id_issued_at": int(timezone.now().timestamp()),
        "client_name": row.name,
        "redirect_uris": row.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
    }
    if method != "none":
        secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
        row.secret_hash = hash_token(secret)
        answer |= {"client_secret": secret, "client_secret_expires_at": 0}
    with write():
        _make_room()
        row.save()
    return answer


def _make_room() -> None:
    """The oldest unused client gives way, unless its person may still be on the consent page."""
    now = timezone.now()
    OAuthClient.objects.filter(expires_at__lte=now).delete()
    unused = OAuthClient.objects.filter(consents=None).order_by("expires_at")
    if unused.count() >= MAX_UNUSED:
        oldest = unused[0]
        if oldest.expires_at - UNUSED_LIFETIME > now - _TIME_TO_CONSENT:
            raise TooMany("Too many clients have registered just now. Try again in 15 minutes.")
        oldest.delete()


def _metadata(body: bytes) -> dict[str, Any]:
    if len(body) > MAX_METADATA_BYTES:
        raise Invalid("A client's metadata can be up to 16 KiB.")
    metadata = read_json(body, what="the client's metadata")
    if not isinstance(metadata, dict):
        raise Invalid("The client's metadata is not a JSON object.")
    return {name: value for name, value in metadata.items() if value is not None}


def _described(client_id: str, metadata: dict[str, Any]) -> OAuthClient:
    uris, name = metadata.get("redirect_uris"), metadata.get("client_name", "")
    if not (
        isinstance(uris, list)
        and 0 < len(uris) <= MAX_REDIRECT_URIS
        and all(isinstance(each, str) and is_redirect_uri(each) for each in uris)
    ):
        raise Invalid(
            f"redirect_uris must list 1 to {MAX_REDIRECT_URIS} addresses: https, http on loopback, or an "
            "app's own scheme, without a fragment or a user name.",
            code="invalid_redirect_uri",
        )
    if not isinstance(name, str):
        raise Invalid("client_name must be text.")
    name = shorten(visible(name.strip()), 64) or "An unnamed client"
    return OAuthClient(
        id=client_id, name=name, redirect_uris=uris, expires_at=timezone.now() + UNUSED_LIFETIME
    )
