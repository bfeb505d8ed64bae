"""Sending one signed request to another node."""

import re
from typing import Any

from autopilot.access.contract import MAX_OUTPUT_BYTES
from autopilot.crypto import envelopes
from autopilot.errors import BadAnswer, BadEvidence, BnwError, Invalid
from autopilot.models import Identity
from autopilot.models.ids import new_id
from autopilot.net import Reach, fetch
from autopilot.peers.protocol import CARD_HEADER, ENVELOPE_HEADER, PATHS, REPLY_TYPE, read_reply
from autopilot.people.node import node_card, node_keys
from autopilot.schemas import read_json
from autopilot.text import shorten

TIMEOUT_SECONDS = 20
_MAX_REPLY_BYTES = MAX_OUTPUT_BYTES * 3 // 2
_CODE = re.compile(r"[a-z_]{1,64}")


class PeerRefused(BnwError):
    """The other node said no, over its signature."""

    http_status = 502


def is_code(value: object) -> bool:
    return isinstance(value, str) and _CODE.fullmatch(value) is not None


def check_has_address(node: Identity) -> None:
    if not node.url:
        raise Invalid(f"No address is known for {node}. Add it again, from its address or with --url.")


def ask(node: Identity, kind: str, **claims: Any) -> dict[str, Any]:
    return post(node, kind, envelopes.sign(node_keys(), kind, {"id": new_id(), "aud": node.id, **claims}))


def post(node: Identity, kind: str, envelope: str, body: bytes = b"") -> dict[str, Any]:
    """The body of the node's verified reply. Raises PeerRefused, or CallFailed where there is none."""
    check_has_address(node)
    answer = fetch(
        "POST",
        node.url + PATHS[kind],
        reach=Reach(allow_private_network=node.allow_private_network),
        timeout=TIMEOUT_SECONDS,
        headers={
            CARD_HEADER: node_card().envelope,
            ENVELOPE_HEADER: envelope,
            "Content-Type": "application/octet-stream",
        },
        body=body,
        max_bytes=_MAX_REPLY_BYTES,
    )
    if answer.headers.get("content-type") != REPLY_TYPE:
        raise BadAnswer(
            f"{node.url} answered {answer.status}, without a signed reply from {node}. "
            "If that node has moved, add it again with its new address."
        )
    try:
        reply = read_json(read_reply(answer.body, envelope, node_keys(), node.public_keys), what="The reply")
    except (BadEvidence, Invalid) as error:
        raise BadAnswer(
            f"The reply from {node.url} is not one that the pinned keys of {node} signed. {error.message}",
            code="bad_signature",
        ) from None
    match reply:
        case {"error": {"code": str(code), "message": str(message)}} if is_code(code):
            raise PeerRefused(f"{node} refused: {shorten(message, 500)}", code=code)
        case dict():
            return reply
    raise BadAnswer(f"The reply from {node} is not a JSON object.")
