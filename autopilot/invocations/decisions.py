"""What people decide about a pending invocation. Of two that race, the second is told what happened."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from django.utils import timezone

from autopilot.access.backend import Output, readiness_of
from autopilot.access.contract import checked_output
from autopilot.errors import BnwError, Conflict, Forbidden, Invalid, NotFound
from autopilot.invocations.admission import reconsider
from autopilot.invocations.outcomes import awaited
from autopilot.invocations.reading import find_invocation
from autopilot.invocations.results import Outcome, finish
from autopilot.invocations.rights import credential_link, may_answer, may_decide, needs_another
from autopilot.models import Identity, Invocation, State, WaitingFor
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.persons import person_acting
from autopilot.runtime import runtime
from autopilot.store import after_commit, write

NO_REASON = "The provider declined this request."
_BATCH = 50  # Decisions in one transaction, so that calls go on meanwhile.


@dataclass
class Decided:
    invocations: list[Invocation] = field(default_factory=list)
    refused: dict[str, BnwError] = field(default_factory=dict)  # By the id as it was given.


def approve(invocation: Invocation, *, by: Actor, revision: int | None = None) -> Invocation:
    """Let it run with this input, under the tool's present revision. `revision` is the one shown."""
    reconsider(Invocation.objects.filter(id=invocation.id))
    with write():
        person = _decider(invocation, by)
        invocation = _still_pending(invocation)
        _check_is_another(person, invocation)
        current = invocation.revision
        assert current is not None  # Every incoming invocation has one.
        if revision is not None and revision != current.number:
            raise Conflict(
                f"{invocation.tool} has changed since you looked (it is at revision {current.number}). "
                "Read the request again before you run it.",
                code="revision_changed",
            )
        if invocation.state == State.WAITING:
            raise Conflict(
                f"This request cannot run yet. {what_it_needs(invocation, person)}", code="cannot_run_yet"
            )
        if invocation.approved_revision == current.id:
            raise Conflict(
                f"This request was already approved by {invocation.decided_by}, and waits for a free slot.",
                code="already_decided",
            )
        invocation.approved_revision, invocation.waiting_for = current.id, WaitingFor.SLOT
        invocation.approver_id = person.id
        invocation.save(update_fields=["approved_revision", "waiting_for", "approver_id"])
        _record(invocation, by, "approve")
        after_commit(lambda: runtime().dispatch(invocation.id))
    return invocation


def decline(invocation: Invocation, reason: str = "", *, by: Actor) -> Invocation:
    reason = reason.strip() or NO_REASON
    return _end(invocation, Outcome.error(State.REJECTED, "declined", reason, by_hand=True), by, "decline")


def approve_many(revisions: Mapping[str, int | None], *, by: Actor) -> Decided:
    """By id, never by a filter: nobody can have read what a filter would find."""
    return _each(
        revisions, by, lambda id: approve(find_invocation(id, by.identity), by=by, revision=revisions[id])
    )


def decline_many(ids: Iterable[str], reason: str = "", *, by: Actor) -> Decided:
    return _each(ids, by, lambda id: decline(find_invocation(id, by.identity), reason, by=by))


def _each(ids: Iterable[str], by: Actor, decide: Callable[[str], Invocation]) -> Decided:
    """One that is refused does not stop the others."""
    person_acting(by)
    decided, distinct = Decided(), list(dict.fromkeys(ids))
    for start in range(0, len(distinct), _BATCH):
        with write():
            for id in distinct[start : start + _BATCH]:
                try:
                    decided.invocations.append(invocation := decide(id))
                    vars(invocation).pop("sealed_input", None)  # A thousand large ones would fill the memory.
                except (Conflict, Forbidden, Invalid, NotFound) as refusal:
                    decided.refused[id] = refusal
    return decided


def respond(invocation: Invocation, output: Output, *, by: Actor) -> Invocation:
    """Answer by hand. The backend is not called."""
    _decider(invocation, by, by_hand=True)
    output = checked_answer(invocation, output)
    return _end(invocation, Outcome(State.COMPLETED, output, by_hand=True), by, "respond")


def checked_answer(invocation: Invocation, output: Output) -> Output:
    revision = _still_pending(invocation).revision
    assert revision is not None
    return checked_output(revision, output)


def report_failure(invocation: Invocation, reason: str, *, by: Actor) -> Invocation:
    if not reason.strip():
        raise Invalid("Give the requester a reason for the failure.")
    outcome = Outcome.error(State.FAILED, "reported_failure", reason.strip(), by_hand=True)
    return _end(invocation, outcome, by, "fail")


def cancel(invocation: Invocation, *, by: Actor | None) -> Invocation:
    """`by` is None for another node, which must not be able to fill the audit trail."""
    outcome = Outcome.error(State.CANCELLED, "cancelled", "The request was cancelled before it ran.")
    return _end(invocation, outcome, by, "cancel")


def what_it_needs(invocation: Invocation, reader: Identity | None = None) -> str:
    """What a pending invocation waits for. An owner is also told what to do about it."""
    if link := credential_link(invocation):
        return (
            f"It waits for the person of {invocation.requester} to add a credential of their own, at {link}"
        )
    if reader and not reader.is_owner:
        return f"It waits for {invocation.get_waiting_for_display()}."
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
    return f"It waits for {awaited(invocation)}."


def _end(invocation: Invocation, outcome: Outcome, by: Actor | None, action: str) -> Invocation:
    reconsider(Invocation.objects.filter(id=invocation.id, expires_at__lte=timezone.now()))
    with write():
        if by and outcome.by_hand:
            person = _decider(invocation, by, by_hand=action != "decline")
        invocation = _still_pending(invocation)
        if outcome.state == State.COMPLETED:  # Its signed result would say that the call was met.
            _check_is_another(person, invocation)
        if by:
            _record(invocation, by, action)  # First, since the result names who decided.
        finish(invocation, outcome)
    return invocation


def _decider(invocation: Invocation, by: Actor, *, by_hand: bool = False) -> Identity:
    """An answer by hand is signed as the node's own, so it is never a member's to give."""
    person = person_acting(by.now())
    if not may_decide(person, invocation):
        raise Forbidden("This call is not yours to decide.")
    if by_hand and not may_answer(person, invocation):
        raise Forbidden("Only an owner, or an approver for its service, can answer a call by hand.")
    return person


def _check_is_another(person: Identity, invocation: Invocation) -> None:
    if needs_another(person, invocation):
        raise Forbidden(
            "A rule says that someone other than its requester's own person must approve this call.",
            code="other_approver",
        )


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
