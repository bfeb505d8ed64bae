"""Signed envelopes: compact JWS whose claims carry a type and a format version."""

import hashlib
import json
import time
from typing import Any

from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwk import OKPKey

from autopilot.crypto.keys import Keys, PublicKeys, decode_base64url, encode_base64url
from autopilot.errors import BadEvidence

VERSION = 1
Claims = dict[str, Any]

_ALGORITHM = "Ed25519"
_JSON = json.JSONEncoder(separators=(",", ":"))
_REGISTRY = jws.JWSRegistry(algorithms=[_ALGORITHM])


def sign(keys: Keys, kind: str, claims: Claims) -> str:
    payload = {"type": kind, "version": VERSION, "iss": keys.id, "iat": int(time.time()), **claims}
    signed = ".".join(map(_encoded, ({"alg": _ALGORITHM, "kid": keys.id}, payload)))
    return f"{signed}.{encode_base64url(keys.signing.sign(signed.encode()))}"


def verify(envelope: str, kind: str, signer: PublicKeys) -> Claims:
    """The claims of an envelope of this kind that `signer` signed. Expiry is the caller's to judge."""
    claims = peek(envelope, kind)
    try:
        signed = jws.deserialize_compact(envelope, OKPKey.import_key(signer.signing), registry=_REGISTRY)
    except (JoseError, ValueError, TypeError, KeyError, RecursionError):
        raise BadEvidence(f"The {kind}'s signature does not match.", code="bad_signature") from None
    if signed.headers().get("kid") != signer.id or claims.get("iss") != signer.id:
        raise BadEvidence(f"The {kind} names another signer than the one expected.", code="bad_signature")
    return claims


def peek(envelope: str, kind: str) -> Claims:
    """Claims whose signature is NOT checked: for our own records, or to learn whose key to check with."""
    try:
        _header, payload, _signature = map(decode_base64url, envelope.split("."))
        claims = json.loads(payload)
    except (ValueError, RecursionError):
        raise BadEvidence(f"The {kind} is not a signed envelope, or is cut short or altered.") from None
    if not isinstance(claims, dict) or claims.get("type") != kind:
        raise BadEvidence(f"Expected an envelope of type {kind}.")
    if claims.get("version") != VERSION:
        raise BadEvidence(
            f"The {kind} is not in format version {VERSION}, the one that this node reads.",
            code="unknown_version",
        )
    return claims


def digest(stored: str) -> str:
    """How one envelope refers to another, or to a schema: SHA-256 of the stored bytes."""
    return hashlib.sha256(stored.encode()).hexdigest()


def _encoded(part: Claims) -> str:
    return encode_base64url(_JSON.encode(part).encode())
