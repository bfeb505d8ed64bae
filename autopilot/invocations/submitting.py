"""Taking in a request for a tool of this node."""

from datetime import timedelta
from functools import partial
from typing import Any

from autopilot.access.backend import Readiness, backend_for, readiness_for
from autopilot.access.grants import open_to
from autopilot.access.policies import MAX_LIFETIME_SECONDS
from autopilot.access.rules.budgets import Ledger
from autopilot.access.rules.verdicts import Verdict, verdict_on
from autopilot.errors import InputRefused, NotReady
from autopilot.invocations.admission import free_slots, reason_to_end, standing_of
from autopilot.invocations.caps import count_against_caps
from autopilot.invocations.payloads import input_of
from autopilot.invocations.requests import CallOptions, earlier_call, sign_request
from autopilot.invocations.results import Outcome, announce, signed_result
from autopilot.invocations.running import Claim, perform
from autopilot.models import Capability, Identity, Invocation, Role, State, WaitingFor
from autopilot.people.identities import keys_of
from autopilot.people.node import node_keys
from autopilot.queries import insert, row_of
from autopilot.runtime import runtime
from autopilot.store import after_commit, write

# The full reason would tell the rules of a tool that is not open to the requester.
_REFUSED_IN_SILENCE = Outcome.error(State.REJECTED, InputRefused.code, "The input does not fit this tool.")


def submit(
    requester: Identity, capability: Capability, tool_input: object, options: CallOptions | None = None
) -> Invocation:
    """For people and agents. Bad input gives a rejected invocation, not an exception."""
    invocation = Invocation(requester=requester, capability=capability, tool=capability.tool)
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
    thread = runtime().reserve_thread() if can_start else None
    try:
        with write():
            if earlier := earlier_call(invocation):
                return earlier
            capability = _insert(
                invocation, capability, readiness, refusal or verdict, may_claim=thread is not None
            )
        if thread and invocation.state == State.RUNNING:
            thread.run(partial(perform, Claim.of(invocation, capability, prepared)))
        elif invocation.waiting_for == WaitingFor.SLOT:
            runtime().dispatch(invocation.id)
        return invocation
    finally:
        if thread:
            thread.release()


def _insert(
    invocation: Invocation,
    seen: Capability,
    readiness: Readiness,
    judged: Outcome | Verdict,
    *,
    may_claim: bool,
) -> Capability:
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
    outcome = judged if isinstance(judged, Outcome) else reason_to_end(invocation, capability, requester)
    if outcome is None and isinstance(judged, Verdict):
        verdict = (
            judged if judged.is_for(capability) else verdict_on(capability, requester, input_of(invocation))
        )
        standing = standing_of(capability, requester, readiness)
        fields, outcome = standing.placement(invocation, verdict, Ledger()), standing.refusal(verdict)
        in_line = fields["waiting_for"] == WaitingFor.SLOT
        if in_line and may_claim and free_slots(capability, after_those_in_line=True) > 0:
            fields |= standing.claim(invocation, verdict)
    if outcome:
        vars(invocation).update(fields)
        fields = signed_result(invocation, outcome)
        after_commit(lambda: announce(invocation, fields))
    for name, value in fields.items():
        setattr(invocation, name, value)
    count_against_caps(invocation, requester)
    insert(invocation)
    return capability


def _stored_requester(invocation: Invocation) -> Identity:
    try:
        return row_of(Identity, invocation.requester_id)
    except Identity.DoesNotExist:
        # A stranger is stored with its first invocation, so a refused request leaves nothing behind.
        invocation.requester.save(force_insert=True)
        return invocation.requester
