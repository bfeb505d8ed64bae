"""Claiming an invocation and making its call: the task that threads and Celery workers both run.

The claim is committed before any byte is sent, and nothing leads from `running` back to a pending
state. So the task may be started any number of times, and the call is still made at most once.
"""

import json
import logging
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.utils import timezone

from autopilot.access.backend import Output, Readiness, backend_for, readiness_of, requester_id
from autopilot.access.rules.budgets import Ledger, hold_budgets
from autopilot.access.rules.verdicts import Verdict, verdict_on
from autopilot.crypto.envelopes import peek
from autopilot.errors import BadAnswer, BadEvidence, CallFailed, InputRefused, NotReady, NotSent, Unavailable
from autopilot.invocations.admission import reason_to_end, settle, standing_of
from autopilot.invocations.commits import commit
from autopilot.invocations.heartbeat import heartbeat
from autopilot.invocations.line import hand_on_slot, in_line, is_crowded, slots_of
from autopilot.invocations.payloads import input_of
from autopilot.invocations.results import Outcome, finish, signed_result, store_result
from autopilot.invocations.storage import store
from autopilot.models import Capability, Identity, Invocation, Revision, State, WaitingFor
from autopilot.models.invocations import InvocationQuerySet
from autopilot.queries import compiled, row_of
from autopilot.services.personal import calling_as
from autopilot.store import database_errors
from autopilot.terms_version import terms_version

logger = logging.getLogger(__name__)

# How long an answer is held while the database is out of order, before its call counts as interrupted.
STORE_PATIENCE_SECONDS = 120
# NotReady's own message is for the owner, and may name files and secrets.
_NO_LONGER_READY = Outcome.error(
    State.FAILED, NotSent.code, "The tool stopped being ready just before the call."
)


@dataclass(frozen=True)
class Claim:
    invocation: Invocation
    capability: Capability
    prepared: Any
    is_crowded: bool  # Whether others may come to wait for its slot.


def run(invocation_id: str) -> None:
    try:
        with database_errors():
            claim = _claim(invocation_id)
    except Unavailable as error:
        logger.warning("invocation %s stays queued: %s", invocation_id, error.message)
        return
    if claim:
        perform(claim)


def perform(claim: Claim) -> None:
    invocation = claim.invocation
    with heartbeat.holding(invocation.id):
        _store(invocation, _send(claim))
    if claim.is_crowded:
        with database_errors():
            hand_on_slot(claim.capability, after=invocation.requester_id)


def _claim(invocation_id: str) -> Claim | None:
    seen: Invocation | None = next(iter(_if_in_line(invocation_id)), None)
    if seen is None:
        return None
    seen.requester, tool = _as_of(terms_version(), seen.requester_id, seen.capability_id, seen.revision_id)
    revision = tool.revision
    with calling_as(seen.requester, tool):
        prepared, readiness, ending = _prepare(seen, tool)
    # Afresh, since a rule may have run out or read the time.
    verdict = (
        verdict_on(tool, seen.requester, input_of(seen)) if seen.rules_version and not ending else Verdict()
    )

    def step() -> Claim | None:
        invocation: Invocation | None = next(iter(_if_in_line(invocation_id)), None)
        if invocation is None:
            return None
        capability = row_of(Capability, invocation.capability_id)
        if capability.revision_id != revision.id or not (ending or verdict.is_for(capability)):
            # The tool or its rules have changed. If it may still run, the sweeper starts it again.
            return None
        capability.revision = invocation.revision = revision
        invocation.requester = row_of(Identity, invocation.requester_id)
        if outcome := reason_to_end(invocation, capability, invocation.requester) or ending:
            finish(invocation, outcome)
            return None
        standing = standing_of(capability, invocation.requester, readiness)
        hold_budgets(verdict, invocation.requester)
        fields, spare = standing.placement(invocation, verdict, Ledger()), 0
        if fields["waiting_for"] == WaitingFor.SLOT and not standing.refusal(verdict):
            free, spare = slots_of(capability)
            if free <= 0:
                return None
            fields |= standing.claim(invocation, verdict)
        settle(invocation, standing, verdict, fields)
        is_claimed = invocation.state == State.RUNNING
        return Claim(invocation, capability, prepared, is_crowded(spare)) if is_claimed else None

    return commit(step, f"tool {tool.id}")


@lru_cache(maxsize=256)
def _as_of(_terms: str, requester: str, capability: str, revision: str) -> tuple[Identity, Capability]:
    """Only to prepare a call with. Its claim reads the terms afresh."""
    tool = row_of(Capability, capability)
    tool.revision = row_of(Revision, revision)
    return row_of(Identity, requester), tool


@compiled
def _if_in_line(invocation_id: str) -> InvocationQuerySet:
    return in_line().filter(id=invocation_id)


def _prepare(invocation: Invocation, tool: Capability) -> tuple[Any, Readiness, Outcome | None]:
    """The call, or why it must wait, or why it must end."""
    revision = tool.revision
    readiness = readiness_of(revision)
    if not readiness.ready:
        return None, readiness, None
    backend = backend_for(revision.kind)
    try:
        prepared = backend.prepare(revision, input_of(invocation))
        if readiness.renewal_due:
            backend.renew(revision)
    except (InputRefused, BadEvidence) as error:
        return None, readiness, Outcome.error(State.REJECTED, error.code, error.message)
    except NotReady:
        readiness = readiness_of(revision)
        return None, readiness, _NO_LONGER_READY if readiness.ready else None
    except CallFailed as error:
        return None, readiness, _unsent(error.message)
    return prepared, readiness, None


def _send(claim: Claim) -> Outcome:
    time_left = (claim.invocation.expires_at - timezone.now()).total_seconds()
    if time_left <= 0:
        return _unsent("The request expired as it was about to run.")
    requester_id.set(claim.invocation.requester_id)
    try:
        backend = backend_for(claim.capability.revision.kind)
        with calling_as(claim.invocation.requester, claim.capability):
            output = backend.send(claim.prepared, min(claim.capability.timeout, time_left))
    except CallFailed as error:
        return Outcome.error(State.FAILED, error.code, error.message)
    except NotReady:
        return _NO_LONGER_READY
    except Exception:
        logger.exception("invocation %s: the backend failed", claim.invocation.id)
        reason = "The node failed during the call, so its effects are unknown. It will not run again."
        return Outcome.error(State.FAILED, "effects_unknown", reason)
    return _completed(claim.invocation, output)


def _completed(invocation: Invocation, output: Output) -> Outcome:
    if output.file is None:
        return Outcome(State.COMPLETED, output)
    with output.file:
        answer = json.loads(output.data)
        is_too_old = invocation.requester.is_another_node and "files" not in peek(
            invocation.envelope, "invocation"
        )
        if is_too_old and answer.get("body") is None:
            return Outcome.error(
                State.FAILED,
                BadAnswer.code,
                f"The call ran, and the API answered {answer.get('status')} with a file. "
                "Your node is too old to fetch files: upgrade BNW.",
            )
        try:
            store(invocation.id, output.file)
        except Exception:  # Each storage has errors of its own, and the call has completed all the same.
            logger.exception("invocation %s: its file could not be stored", invocation.id)
    return Outcome(State.COMPLETED, output)


def _unsent(reason: str) -> Outcome:
    return Outcome.error(State.FAILED, NotSent.code, reason)


def _store(invocation: Invocation, outcome: Outcome) -> None:
    fields = signed_result(invocation, outcome)
    give_up = time.monotonic() + STORE_PATIENCE_SECONDS
    pause = 0.05
    while time.monotonic() < give_up:
        try:
            if not store_result(invocation, fields, [State.RUNNING]):
                logger.warning("invocation %s already has a result; this one is dropped", invocation.id)
            return
        except Unavailable as error:
            logger.warning("invocation %s: cannot store the result yet: %s", invocation.id, error.message)
            time.sleep(pause)
            pause = min(pause * 2, 2)
