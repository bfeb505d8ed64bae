"""Answering another node's verified requests."""

import re
import time
from datetime import UTC, datetime
from typing import Any

from autopilot.access.capabilities import find_capability, find_open_capability
from autopilot.access.policies import MAX_LIFETIME_SECONDS
from autopilot.crypto.envelopes import Claims
from autopilot.crypto.keys import encode_base64url
from autopilot.errors import BadEvidence, Conflict, NotFound
from autopilot.invocations.caps import check_input_size, check_room
from autopilot.invocations.payloads import request_digest, unseal_input
from autopilot.invocations.reading import find_invocation
from autopilot.invocations.requests import refuse_replay
from autopilot.invocations.restoring import refuse_forgotten_key, restored_at
from autopilot.invocations.submitting import accept
from autopilot.lookup import is_name
from autopilot.models import Capability, Identity, Invocation, Role
from autopilot.models.ids import ID_LENGTH
from autopilot.peers.protocol import FRESH_SECONDS
from autopilot.people.node import node_keys
from autopilot.schemas import read_signed_json

_ID = re.compile(f"[0-9a-f]{{{ID_LENGTH}}}")


def receive(sender: Identity, envelope: str, claims: Claims, sealed_input: bytes) -> Invocation:
    match claims:
        case {"id": str(invocation_id), "capability": str(name), "exp": int(expiry)} if _ID.fullmatch(
            invocation_id
        ):
            now = int(time.time())
        case _:
            raise BadEvidence("The invocation lacks its id, capability or expiry.")
    refuse_replay(invocation_id)  # First: any other refusal tells the sender that it never ran.
    refuse_forgotten_key(sender.id, invocation_id)
    if expiry <= now:
        raise BadEvidence("The invocation has expired.", code="expired")
    if claims["iat"] <= restored_at():
        raise _forgotten()
    # Before any costly work. It is checked again, exactly, when stored.
    check_room(sender, stays_pending=False)
    capability = _asked_capability(name, sender)
    invocation = Invocation(
        id=invocation_id,
        requester=sender,
        capability=capability,
        tool=capability.tool,
        expires_at=datetime.fromtimestamp(min(expiry, now + MAX_LIFETIME_SECONDS), UTC),
        envelope=envelope,
        sealed_input=sealed_input,
    )
    payload = unseal_input(invocation)
    if payload.hash != claims.get("input"):
        raise BadEvidence("The input is not the one that was signed.")
    check_input_size(sender, len(payload.data))
    tool_input = read_signed_json(payload.data, what="The input")
    invocation.request_digest = request_digest(f"{node_keys().id}/{capability.id}", tool_input)
    return accept(invocation, capability, tool_input)


def asked_invocation(sender: Identity, claims: Claims) -> Invocation:
    """The sender's own invocation that a fetch or a cancel names."""
    name, signed_at = claims.get("invocation"), claims.get("signed_at")
    if not isinstance(name, str) or not _ID.fullmatch(name) or not isinstance(signed_at, int):
        raise BadEvidence("The request does not say which invocation it means, and when that was signed.")
    try:
        return find_invocation(name, sender)
    except NotFound:
        # "Unknown" tells the requester that it never ran, which a restored node cannot always know.
        if signed_at <= restored_at() + FRESH_SECONDS:
            raise _forgotten() from None
        raise


def status_of(invocation: Invocation) -> dict[str, Any]:
    status: dict[str, Any] = {"state": invocation.state, "waiting_for": invocation.waiting_for or None}
    if invocation.is_finished and invocation.revision:
        status |= {
            "descriptor": invocation.revision.descriptor,
            "grant": invocation.grant or None,
            "result": invocation.result,
            "answer": None if invocation.purged else encode_base64url(bytes(invocation.sealed_answer)),
        }
    return status


def _forgotten() -> Conflict:
    return Conflict(
        "This node has been restored or has archived old calls, and cannot tell whether this one ran.",
        code="forgotten",
    )


def _asked_capability(name: str, sender: Identity) -> Capability:
    # Names can be guessed and ids cannot, so a stranger may name only a tool that it has been told of.
    told = _ID.fullmatch(name) or (is_name(name) and sender.grants.filter(capability__tool=name).exists())
    if sender.role == Role.STRANGER and not told:
        return find_open_capability(name, sender)
    return find_capability(name, sender)
