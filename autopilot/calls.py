"""What a local requester does with a call, the same whether this node or another answers it."""

import time

from autopilot.access.capabilities import find_capability
from autopilot.errors import Conflict, Forbidden, NotFound
from autopilot.home import running_node
from autopilot.invocations import decisions
from autopilot.invocations.admission import reconsider
from autopilot.invocations.reading import find_invocation, reload
from autopilot.invocations.requests import CallOptions
from autopilot.invocations.running import run
from autopilot.invocations.submitting import submit
from autopilot.models import Capability, Identity, Invocation, State, WaitingFor
from autopilot.peers.outgoing import cancel_there, fetch_result, submit_to
from autopilot.people.actors import Actor
from autopilot.people.identities import NODE_ROLES, find_identity
from autopilot.uploads import with_named_files

DEFAULT_PATIENCE_SECONDS = 90


def call(
    requester: Identity,
    tool: str | Capability,
    tool_input: object,
    options: CallOptions,
    *,
    node: str | None = None,
    traceparent: object = None,
) -> Invocation:
    """The one way in for people and agents. `node` names the contact or device whose tool it is."""
    tool_input = with_named_files(requester, tool_input)
    if isinstance(tool, Capability):
        return submit(requester, tool, tool_input, options, traceparent)
    if not node:
        return submit(requester, _capability(tool, requester, options), tool_input, options, traceparent)
    if not requester.reaches_other_nodes:
        raise Forbidden("The owner has not let this agent use other nodes' tools.")
    return submit_to(find_identity(node, *NODE_ROLES), requester, tool, tool_input, options)


def cancel(invocation: Invocation, *, by: Actor) -> Invocation:
    find_invocation(invocation.id, by.identity)
    if not invocation.provider_id:
        return decisions.cancel(invocation, by=by)
    if invocation.is_finished:
        raise Conflict(f"Too late: this request is already {invocation.state}.", code="already_decided")
    return cancel_there(invocation)


def follow(invocation: Invocation, seconds: float | None) -> Invocation:
    """Wait in a command: for `seconds`, or with None for as long as the call moves on without a person.

    With no node running, the command makes the call itself, under the same claim.
    """
    started = time.monotonic()
    limit = DEFAULT_PATIENCE_SECONDS if seconds is None else seconds
    while not invocation.is_finished:
        invocation = _advance(invocation)
        moving = invocation.state == State.RUNNING or invocation.waiting_for == WaitingFor.SLOT
        waited = time.monotonic() - started
        if invocation.is_finished or waited >= limit or (seconds is None and not moving):
            break
        time.sleep(min(0.02 + waited / 10, 1 if invocation.provider_id else 0.2, limit - waited))
    return invocation


def _advance(invocation: Invocation) -> Invocation:
    if invocation.provider_id:
        return fetch_result(invocation)
    if running_node() is None:
        reconsider(Invocation.objects.filter(id=invocation.id))
        run(invocation.id)
    return reload(invocation)


def _capability(tool: str, requester: Identity, options: CallOptions) -> Capability:
    try:
        return find_capability(tool, requester)
    except NotFound:
        # Whoever repeats a key must learn that the call ran, even if its tool has gone since.
        own = Invocation.objects.filter(requester=requester, idempotency_key__isnull=False)
        earlier = own.filter(idempotency_key=options.idempotency_key).first()
        if earlier and earlier.capability and tool in (earlier.tool, earlier.capability_id):
            return earlier.capability
        raise
