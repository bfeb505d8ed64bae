"""Taking in a request for a tool of this node."""

from collections.abc import Iterator
from copy import copy
from datetime import timedelta
from functools import partial
from typing import Any

from autopilot.access.backend import Readiness, backend_for, readiness_for
from autopilot.access.grants import open_to
from autopilot.access.policies import MAX_LIFETIME_SECONDS
from autopilot.access.rules.budgets import Ledger, hold_budgets
from autopilot.access.rules.verdicts import Verdict, verdict_on
from autopilot.errors import InputRefused, NotReady
from autopilot.invocations.admission import reason_to_end, standing_of
from autopilot.invocations.caps import count_against_caps
from autopilot.invocations.commits import commit
from autopilot.invocations.line import dispatch, is_crowded, slots_of
from autopilot.invocations.payloads import input_of
from autopilot.invocations.requests import CallOptions, earlier_call, sign_request
from autopilot.invocations.results import Outcome, announce, signed_result
from autopilot.invocations.running import Claim, perform
from autopilot.invocations.traces import kept_traceparent
from autopilot.models import Capability, Identity, Invocation, Role, State, WaitingFor
from autopilot.people.identities import keys_of
from autopilot.people.node import node_keys
from autopilot.queries import insert, row_of
from autopilot.runtime import runtime
from autopilot.store import after_commit, hold

# The full reason would tell the rules of a tool that is not open to the requester.
_REFUSED_IN_SILENCE = Outcome.error(State.REJECTED, InputRefused.code, "The input does not fit this tool.")


def submit(
    requester: Identity,
    capability: Capability,
    tool_input: object,
    options: CallOptions | None = None,
    traceparent: object = None,
) -> Invocation:
    """For people and agents. Bad input gives a rejected invocation, not an exception."""
    invocation = Invocation(requester=requester, capability=capability, tool=capability.tool)
    invocation.traceparent = kept_traceparent(traceparent)
    sign_request(
        invocation,
        tool_input,
        options or CallOptions(),
        signer=keys_of(requester),
        provider_id=node_keys().id,
    )
    return accept(invocation, capability, tool_input)


def accept(invocation: Invocation, capability: Capability, tool_input: object) -> Invocation:
    """Store a signed and sealed invocation, and start it if it may run. Returns it, or its earlier twin."""
    revision = invocation.revision = capability.revision
    latest = invocation.created_at + timedelta(seconds=capability.expires_after or MAX_LIFETIME_SECONDS)
    invocation.expires_at = min(invocation.expires_at, latest)
    readiness = readiness_for(invocation.requester, capability, revision)
    prepared, refusal = None, None
    try:
        prepared = backend_for(revision.kind).prepare(revision, tool_input)
    except InputRefused as error:
        refusal = Outcome.error(State.REJECTED, error.code, error.message)
    except NotReady as error:
        readiness = Readiness(WaitingFor.REVIEW, error.message)
    verdict = Verdict() if refusal else verdict_on(capability, invocation.requester, tool_input)
    can_start = refusal is None and readiness.ready and not readiness.renewal_due
    # Claiming in the same transaction saves a write to disk, but only with a thread there to send at once.
    thread = runtime().reserve_thread((capability.service_id, invocation.requester_id)) if can_start else None

    def step() -> Invocation | Claim:
        return earlier_call(invocation) or _insert(
            invocation, capability, readiness, refusal or verdict, prepared, may_claim=thread is not None
        )

    try:
        stored = commit(step, *_locks_for(invocation))
        if isinstance(stored, Invocation):
            if stored is invocation and invocation.waiting_for == WaitingFor.SLOT:
                dispatch(invocation.id)
            return stored
        assert thread
        thread.run(partial(perform, stored))
        return invocation
    finally:
        if thread:
            thread.release()


def _locks_for(invocation: Invocation) -> Iterator[str]:
    """Every step takes them in this order. Then come its budgets, and last an agent's or a person's own."""
    requester = invocation.requester
    if requester.is_another_node:
        yield "strangers" if requester.role == Role.STRANGER else f"node {requester.id}"
        yield f"id {invocation.id}"
    if invocation.idempotency_key is not None:
        yield f"key {requester.id} {invocation.idempotency_key}"
    yield f"tool {invocation.capability_id}"


def _insert(
    invocation: Invocation,
    seen: Capability,
    readiness: Readiness,
    judged: Outcome | Verdict,
    prepared: object,
    *,
    may_claim: bool,
) -> Invocation | Claim:
    """Judge by the terms as they are now, which may be newer than those that the door saw."""
    capability = row_of(Capability, seen.id)
    requester = _stored_requester(invocation)
    if capability.revision_id == seen.revision_id:
        capability.revision = seen.revision
    else:
        readiness, may_claim = readiness_for(requester, capability, capability.revision), False
    invocation.from_stranger = requester.role == Role.STRANGER
    if isinstance(judged, Outcome) and not open_to(requester).filter(id=capability.id).exists():
        judged = _REFUSED_IN_SILENCE
    fields: dict[str, Any] = {}
    spare = 0
    outcome = judged if isinstance(judged, Outcome) else reason_to_end(invocation, capability, requester)
    if outcome is None and isinstance(judged, Verdict):
        verdict = (
            judged if judged.is_for(capability) else verdict_on(capability, requester, input_of(invocation))
        )
        standing = standing_of(capability, requester, readiness)
        hold_budgets(verdict, requester)
        fields, outcome = standing.placement(invocation, verdict, Ledger()), standing.refusal(verdict)
        in_line = fields["waiting_for"] == WaitingFor.SLOT
        if in_line and may_claim and (spare := slots_of(capability)[1]) > 0:
            fields |= standing.claim(invocation, verdict)
    if outcome:
        vars(invocation).update(fields)
        fields = signed_result(invocation, outcome)
        after_commit(lambda: announce(invocation, fields))
    for name, value in fields.items():
        setattr(invocation, name, value)
    if invocation.state != State.RUNNING:
        hold(f"requester {requester.id}")
    count_against_caps(invocation, requester)
    insert(invocation)
    if invocation.state != State.RUNNING:
        return invocation
    # A copy, since the submitter's thread goes on reading the original.
    return Claim(copy(invocation), capability, prepared, is_crowded(spare))


def _stored_requester(invocation: Invocation) -> Identity:
    try:
        return row_of(Identity, invocation.requester_id)
    except Identity.DoesNotExist:
        # A stranger is stored with its first invocation, so a refused request leaves nothing behind.
        invocation.requester.save(force_insert=True)
        return invocation.requester
