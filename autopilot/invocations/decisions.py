"""What people decide about a pending invocation. Of two that race, the second is told what happened."""

from django.utils import timezone

from autopilot.access.backend import Output, readiness_of
from autopilot.access.contract import checked_output
from autopilot.errors import Conflict, Invalid
from autopilot.invocations.admission import reconsider
from autopilot.invocations.results import Outcome, finish
from autopilot.models import Invocation, State, WaitingFor
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.runtime import runtime
from autopilot.store import after_commit, write


def approve(invocation: Invocation, *, by: Actor, revision: int | None = None) -> Invocation:
    """Let it run with this input, under the tool's present revision. `revision` is the one shown."""
    by.check_owner()
    reconsider(Invocation.objects.filter(id=invocation.id))
    with write():
        invocation = _still_pending(invocation)
        current = invocation.revision
        assert current is not None  # Every incoming invocation has one.
        if revision is not None and revision != current.number:
            raise Conflict(
                f"{invocation.tool} has changed since you looked (it is at revision {current.number}). "
                "Read the request again before you run it.",
                code="revision_changed",
            )
        if invocation.state == State.WAITING:
            raise Conflict(f"This request cannot run yet. {what_it_needs(invocation)}", code="cannot_run_yet")
        if invocation.approved_revision == current.id:
            raise Conflict(
                f"This request was already approved by {invocation.decided_by}, and waits for a free slot.",
                code="already_decided",
            )
        invocation.approved_revision, invocation.waiting_for = current.id, WaitingFor.SLOT
        invocation.save(update_fields=["approved_revision", "waiting_for"])
        _record(invocation, by, "approve")
        after_commit(lambda: runtime().dispatch(invocation.id))
    return invocation


def decline(invocation: Invocation, reason: str = "", *, by: Actor) -> Invocation:
    by.check_owner()
    reason = reason.strip() or "The provider declined this request."
    return _end(invocation, Outcome.error(State.REJECTED, "declined", reason, by_hand=True), by, "decline")


def respond(invocation: Invocation, output: Output, *, by: Actor) -> Invocation:
    """Answer by hand. The backend is not called."""
    by.check_owner()
    output = checked_answer(invocation, output)
    return _end(invocation, Outcome(State.COMPLETED, output, by_hand=True), by, "respond")


def checked_answer(invocation: Invocation, output: Output) -> Output:
    revision = _still_pending(invocation).revision
    assert revision is not None
    return checked_output(revision, output)


def report_failure(invocation: Invocation, reason: str, *, by: Actor) -> Invocation:
    by.check_owner()
    if not reason.strip():
        raise Invalid("Give the requester a reason for the failure.")
    outcome = Outcome.error(State.FAILED, "reported_failure", reason.strip(), by_hand=True)
    return _end(invocation, outcome, by, "fail")


def cancel(invocation: Invocation, *, by: Actor | None) -> Invocation:
    """`by` is None for another node, which must not be able to fill the audit trail."""
    outcome = Outcome.error(State.CANCELLED, "cancelled", "The request was cancelled before it ran.")
    return _end(invocation, outcome, by, "cancel")


def what_it_needs(invocation: Invocation) -> str:
    """For the owner: what a pending invocation waits for, and what to do about it."""
    if invocation.waiting_for == WaitingFor.AUTHORIZATION and not invocation.provider_id:
        return (
            f"{invocation.requester} has no grant for this tool. Give one with "
            f"`bnw provider grant {invocation.tool} {invocation.requester_id[:12]}`."
        )
    if invocation.state == State.WAITING and invocation.revision:
        if problem := readiness_of(invocation.revision).problem:
            return problem
        if invocation.waiting_for == WaitingFor.HOURLY_LIMIT:
            return f"The hourly limit is spent. `bnw provider policy {invocation.tool}` can raise it."
    return f"It waits for {invocation.get_waiting_for_display()}."


def _end(invocation: Invocation, outcome: Outcome, by: Actor | None, action: str) -> Invocation:
    reconsider(Invocation.objects.filter(id=invocation.id, expires_at__lte=timezone.now()))
    with write():
        invocation = _still_pending(invocation)
        finish(invocation, outcome)
        if by is not None:
            _record(invocation, by, action)
    return invocation


def _still_pending(seen: Invocation) -> Invocation:
    invocation = Invocation.objects.select_related("requester", "revision").get(id=seen.id)
    if invocation.provider_id:
        raise Conflict(f"This request went to {invocation.provider}, whose provider answers it.")
    if not invocation.is_pending:
        decided = f" {invocation.decided_by} decided on it." if invocation.decided_by else ""
        raise Conflict(
            f"Too late: this request is already {invocation.state}.{decided}", code="already_decided"
        )
    return invocation


def _record(invocation: Invocation, by: Actor, action: str) -> None:
    invocation.decided_at, invocation.decided_by = timezone.now(), str(by)[:64]
    invocation.save(update_fields=["decided_at", "decided_by"])
    audit.record(
        by, f"invocation.{action}", invocation.id, tool=invocation.tool, requester=str(invocation.requester)
    )
