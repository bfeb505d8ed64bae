"""Calling another node's tool, and bringing its result home."""

import logging
import threading
import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

from autopilot.crypto import envelopes
from autopilot.errors import BadEvidence, BnwError, CallFailed, EffectsUnknown, Invalid, NotSent
from autopilot.invocations.caps import check_room
from autopilot.invocations.reading import reload
from autopilot.invocations.requests import CallOptions, earlier_call, sign_request
from autopilot.invocations.results import Outcome, signed_result, store_result
from autopilot.lookup import is_name
from autopilot.models import UNFINISHED, Identity, Invocation, State, WaitingFor
from autopilot.net import withheld
from autopilot.peers.client import PeerRefused, ask, check_has_address, post
from autopilot.peers.protocol import FRESH_SECONDS
from autopilot.peers.statuses import take_status
from autopilot.people.node import node_keys
from autopilot.queries import update
from autopilot.store import write

logger = logging.getLogger(__name__)

# By then no copy can be accepted, however far the two clocks differ and however slow the last messages were.
_STALE_SECONDS = 2 * FRESH_SECONDS + 60
_DELIVERIES_AT_ONCE = 4
_deliveries: defaultdict[str, threading.Semaphore] = defaultdict(
    lambda: threading.Semaphore(_DELIVERIES_AT_ONCE)
)


def submit_to(
    node: Identity, requester: Identity, capability: str, tool_input: object, options: CallOptions
) -> Invocation:
    """The other node sees this node as the requester, whichever of its agents asked."""
    check_has_address(node)
    if not is_name(capability):
        raise Invalid("Name the other node's tool by its name or id.")
    invocation = Invocation(requester=requester, provider=node, remote_capability=capability, tool=capability)
    invocation.state, invocation.waiting_for = State.WAITING, WaitingFor.DELIVERY
    sign_request(invocation, tool_input, options, signer=node_keys(), provider_id=node.id)
    # Stored before it is sent, so that the result can be fetched whatever happens to this process.
    with write():
        if earlier := earlier_call(invocation):
            return earlier
        check_room(requester, stays_pending=True)
        invocation.save(force_insert=True)
    # A node that hangs must not hold all our threads. What finds no turn is left to the courier.
    if _deliveries[node.id].acquire(timeout=0.5):
        try:
            _deliver_first(invocation)
        finally:
            _deliveries[node.id].release()
    return reload(invocation)


def fetch_result(invocation: Invocation) -> Invocation:
    """Ask its provider where an outgoing invocation stands. Raises CallFailed if it does not say."""
    if invocation.requester.removed_at and invocation.is_pending:
        with suppress(PeerRefused):  # Too late, or it never arrived: the fetch tells which.
            return cancel_there(invocation)
    try:
        take_status(invocation, ask_about(invocation, "fetch"))
    except PeerRefused as refusal:
        if refusal.code == "unknown_invocation" and invocation.waiting_for == WaitingFor.DELIVERY:
            _deliver_again(invocation)
        elif refusal.code in ("unknown_invocation", "forgotten"):
            end_here(invocation, State.FAILED, EffectsUnknown(refusal.message))
        else:
            raise
    return reload(invocation)


def cancel_there(invocation: Invocation) -> Invocation:
    take_status(invocation, ask_about(invocation, "cancel"))
    return reload(invocation)


def ask_about(invocation: Invocation, kind: str, **claims: Any) -> dict[str, Any]:
    signed_at = _signed_at(invocation)
    return ask(_provider(invocation), kind, invocation=invocation.id, signed_at=signed_at, **claims)


def end_here(invocation: Invocation, state: State, error: BnwError) -> None:
    """With this node's own signature, since the provider gave none."""
    reason = withheld(error.message, {_provider(invocation).url: f"the node of {invocation.provider}"})
    store_result(invocation, signed_result(invocation, Outcome.error(state, error.code, reason)), UNFINISHED)


def _provider(invocation: Invocation) -> Identity:
    assert invocation.provider is not None
    return invocation.provider


def _signed_at(invocation: Invocation) -> int:
    return int(envelopes.peek(invocation.envelope, "invocation")["iat"])


def _deliver(invocation: Invocation) -> dict[str, Any]:
    return post(_provider(invocation), "invocation", invocation.envelope, bytes(invocation.sealed_input))


def _deliver_first(invocation: Invocation) -> None:
    try:
        take_status(invocation, _deliver(invocation))
    except NotSent as error:
        _end_unless_resent(invocation, State.FAILED, error)
    except PeerRefused as refusal:
        if refusal.code == "forgotten":
            end_here(invocation, State.FAILED, EffectsUnknown(refusal.message))
        # After these two the provider has the invocation, or may have: the next fetch tells.
        elif refusal.code not in ("replayed", "database_unavailable"):
            _end_unless_resent(invocation, State.REJECTED, refusal)
    except (CallFailed, BadEvidence, Invalid) as error:
        logger.warning("invocation %s may not have arrived: %s", invocation.id, error.message)


def _end_unless_resent(invocation: Invocation, state: State, error: BnwError) -> None:
    """What became of the first copy says nothing of one that the courier sent meanwhile."""
    with write():
        if Invocation.objects.filter(id=invocation.id, resent=False).exists():
            end_here(invocation, state, error)


def _deliver_again(invocation: Invocation) -> None:
    """The same envelope is safe to send twice: its id is accepted once."""
    if time.time() > _signed_at(invocation) + _STALE_SECONDS:
        end_here(invocation, State.FAILED, NotSent(f"The request never reached {invocation.provider}."))
        return
    with write():
        waits = [WaitingFor.DELIVERY]
        if invocation.requester.removed_at or not update(invocation, {"resent": True}, waiting_for=waits):
            return
    try:
        take_status(invocation, _deliver(invocation))
    except PeerRefused as error:
        # The first copy may still be on its way and be taken, so this refusal is not the last word.
        logger.warning("invocation %s: %s", invocation.id, error.message)
