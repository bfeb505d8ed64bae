"""What both ends of the peer protocol must agree on."""

import hashlib
import json
import time
from typing import Any

from autopilot.crypto import envelopes
from autopilot.crypto.envelopes import Claims
from autopilot.crypto.keys import Keys, PublicKeys
from autopilot.crypto.sealing import Payload, seal, unseal
from autopilot.errors import BadEvidence

CARD_PATH = "/.well-known/bnw-card"
CARD_HEADER = "BNW-Card"
ENVELOPE_HEADER = "BNW-Envelope"
REPLY_TYPE = "application/vnd.bnw.reply"
# For each type of envelope, where it is posted.
PATHS = {
    "offers-request": "/peer/v1/offers",
    "invocation": "/peer/v1/invocations",
    "fetch": "/peer/v1/result",
    "cancel": "/peer/v1/cancel",
    "file": "/peer/v1/file",
}
# A request counts for this long, and two clocks may differ by as much.
FRESH_SECONDS = 300
MAX_ENVELOPE_LENGTH = 4096
SEAL_OVERHEAD_BYTES = 256


def check_request(envelope: str, kind: str, sender: PublicKeys, own_id: str) -> Claims:
    claims = envelopes.verify(envelope, kind, sender)
    if claims.get("aud") != own_id:
        raise BadEvidence("The request is addressed to another node.", code="misaddressed")
    signed_at, now = claims.get("iat"), int(time.time())
    if not isinstance(signed_at, int) or abs(now - signed_at) > FRESH_SECONDS:
        raise BadEvidence(
            f"The request was not signed within {FRESH_SECONDS} seconds of now. Check both nodes' clocks.",
            code="expired",
        )
    return claims


def write_reply(body: dict[str, Any], request: str, keys: Keys, asker: PublicKeys) -> bytes:
    """Signed, sealed to the asker and bound to its request, so nobody between can read, forge or reuse it."""
    data = json.dumps(body, separators=(",", ":")).encode()
    to = envelopes.digest(request)
    signature = envelopes.sign(keys, "reply", {"to": to, "body": hashlib.sha256(data).hexdigest()})
    return seal(Payload(signature.encode() + b"\n" + data), [asker], f"reply/{to}")


def read_reply(sealed: bytes, request: str, keys: Keys, answerer: PublicKeys) -> bytes:
    to = envelopes.digest(request)
    signature, _, data = unseal(sealed, keys, f"reply/{to}").data.partition(b"\n")
    claims = envelopes.verify(signature.decode(errors="replace"), "reply", answerer)
    if (claims.get("to"), claims.get("body")) != (to, hashlib.sha256(data).hexdigest()):
        raise BadEvidence("The reply does not belong to this request.")
    return data
