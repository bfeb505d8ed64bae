"""An invocation's input and answer: sealed in the database, opened for those who may read them."""

import base64
import json

from autopilot.access.backend import JSON
from autopilot.access.contract import TEXT
from autopilot.crypto.sealing import Payload, seal, seal_to_self, unseal
from autopilot.models import Identity, Invocation, State
from autopilot.people.node import node_keys
from autopilot.schemas import load_exact


def request_digest(target: str, tool_input: object) -> str:
    """The same for the same tool and input, whatever the order of keys."""
    return (
        node_keys().derive("request digest", json.dumps([target, tool_input], sort_keys=True).encode()).hex()
    )


def seal_input(invocation: Invocation, payload: Payload) -> bytes:
    return _seal(payload, invocation.provider or invocation.requester, _input_context(invocation))


def unseal_input(invocation: Invocation) -> Payload:
    return unseal(invocation.sealed_input, node_keys(), _input_context(invocation))


def seal_answer(invocation: Invocation, payload: Payload) -> bytes:
    return _seal(payload, invocation.requester, f"answer/{invocation.id}")


def unseal_answer(invocation: Invocation) -> Payload:
    return unseal(invocation.sealed_answer, node_keys(), f"answer/{invocation.id}")


def input_of(invocation: Invocation) -> object:
    """None if it is not kept."""
    return load_exact(unseal_input(invocation).data) if invocation.has_input else None


def output_of(invocation: Invocation) -> object:
    """JSON as itself, text as a string, and a file as its media type and base64."""
    if invocation.state != State.COMPLETED or invocation.purged:
        return None
    data = unseal_answer(invocation).data
    if invocation.media_type == JSON:
        return load_exact(data)
    if invocation.media_type == TEXT:
        return data.decode("utf-8-sig", errors="replace")
    return {"media_type": invocation.media_type, "base64": base64.b64encode(data).decode()}


def error_of(invocation: Invocation) -> dict[str, str] | None:
    if not invocation.error_code:
        return None
    message = (
        "The reason was purged."
        if invocation.purged
        else unseal_answer(invocation).data.decode(errors="replace")
    )
    return {"code": invocation.error_code, "message": message}


def _seal(payload: Payload, other_party: Identity, context: str) -> bytes:
    if other_party.is_another_node:
        return seal(payload, [node_keys().public, other_party.public_keys], context)
    return seal_to_self(payload, node_keys(), context)  # The node reads on its agents' behalf.


def _input_context(invocation: Invocation) -> str:
    # Naming the signer keeps anyone else from submitting a copied seal as their own.
    signer = node_keys().id if invocation.provider_id else invocation.requester_id
    return f"input/{signer}/{invocation.id}"
