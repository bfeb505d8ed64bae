"""Bearer tokens of people and of agents."""

import hashlib

from autopilot.crypto.keys import encode_base64url
from autopilot.errors import Unauthenticated
from autopilot.models import Identity
from autopilot.queries import compiled

_holders = compiled(lambda token_hash: Identity.objects.filter(token_hash=token_hash))


def token_from(entropy: bytes) -> str:
    # The prefix lets secret scanners recognise a leaked token.
    return f"bnw_{encode_base64url(entropy)}"


def hash_token(token: str) -> str:
    # Tokens hold 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()


def bearer_token(authorization: str) -> str:
    scheme, _, token = authorization.strip().partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("Send a token in the header `Authorization: Bearer TOKEN`.")
    return token.strip()


def authenticate(authorization: str) -> Identity:
    """Whose fixed token an Authorization header carries."""
    holders: list[Identity] = _holders(hash_token(bearer_token(authorization)))
    if not holders:
        raise Unauthenticated("This token is unknown or revoked.")
    return holders[0]
