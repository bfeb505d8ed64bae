"""Exporting a finished invocation's evidence."""

from typing import Any

from autopilot.access.grants import open_to
from autopilot.crypto import envelopes
from autopilot.crypto.receipts import assemble
from autopilot.errors import Conflict
from autopilot.invocations.payloads import unseal_answer, unseal_input
from autopilot.invocations.rights import may_decide
from autopilot.models import Identity, Invocation
from autopilot.people.node import node_keys, owner


def receipt_of(
    invocation: Invocation, *, with_payloads: bool = True, viewer: Identity | None = None
) -> dict[str, Any]:
    if not invocation.is_finished:
        raise Conflict(
            f"This invocation is still {invocation.state}: it has no result yet.", code="not_finished"
        )
    if not has_receipt(invocation):
        raise Conflict(f"{invocation.provider} signed no result for this invocation.", code="no_receipt")
    ungranted = viewer and not (invocation.grant or invocation.provider_id or may_decide(viewer, invocation))
    if viewer and ungranted and not open_to(viewer).filter(id=invocation.capability_id).exists():
        raise Conflict("A receipt describes its tool, and this one is not open to you.", code="no_receipt")
    return signed_chain(invocation, owner(), disclose=with_payloads and not invocation.purged)


def has_receipt(invocation: Invocation) -> bool:
    """Not a call to another node that this one had to end."""
    return not invocation.provider_id or envelopes.peek(invocation.result, "result")["iss"] != node_keys().id


def signed_chain(invocation: Invocation, own: Identity, *, disclose: bool = False) -> dict[str, Any]:
    return assemble(
        provider=(invocation.provider or own).card,
        requester=(own if invocation.provider else invocation.requester).card,
        descriptor=invocation.revision.descriptor if invocation.revision else invocation.remote_descriptor,
        grant=invocation.grant,
        invocation=invocation.envelope,
        result=invocation.result,
        input_payload=unseal_input(invocation) if disclose and invocation.has_input else None,
        answer=unseal_answer(invocation) if disclose else None,
    )
