"""Judging a pending invocation: what it waits for, and whether it may be claimed.

All of it runs inside `write()`, or a call's `commit`, on rows read there. So every answer still holds
at the commit.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from autopilot.access.backend import Readiness, readiness_for
from autopilot.access.grants import authorize, is_barred
from autopilot.access.rules.budgets import Ledger, spend
from autopilot.access.rules.verdicts import Verdict, verdict_on
from autopilot.errors import BadEvidence
from autopilot.invocations.payloads import input_of
from autopilot.invocations.results import Outcome, finish
from autopilot.models import PENDING, Capability, Grant, Identity, Invocation, State, WaitingFor
from autopilot.models.invocations import InvocationQuerySet
from autopilot.models.rules import Then
from autopilot.people.persons import person_id_of
from autopilot.queries import compiled, counted, update
from autopilot.store import write

_HOUR = timedelta(hours=1)
REQUESTER_REMOVED = Outcome.error(State.CANCELLED, "requester_removed", "The requester was removed.")
_BARRED = Outcome.error(State.REJECTED, "barred", "The provider has barred you from this tool.")
_NO_PERSON = Outcome.error(
    State.REJECTED, "no_person", "This tool uses each person's own credential, so no other node can call it."
)


@dataclass(frozen=True)
class Standing:
    """What holds for all of one requester's calls to one capability, at this moment."""

    capability: Capability
    grant: Grant | None = None
    blocked_by: WaitingFor | None = None
    next_turn: int = 0
    barred: bool = False

    def refusal(self, verdict: Verdict) -> Outcome | None:
        """Why a call ends, and does not wait. Only a requester with a grant hears of the rules."""
        if self.grant and verdict.verdict == Then.DENY:
            return Outcome.error(State.REJECTED, "denied", verdict.rule_note)
        if self.blocked_by == WaitingFor.CREDENTIAL and self.grant and self.grant.holder.is_another_node:
            return _NO_PERSON
        return _BARRED if self.barred else None

    def placement(self, invocation: Invocation, verdict: Verdict, ledger: Ledger) -> dict[str, Any]:
        """The fields that say where a pending invocation stands."""
        state, waiting_for = State.QUEUED, self.blocked_by
        approved = invocation.approved_revision
        if verdict.other_approver and invocation.approver_id == person_id_of(invocation.requester):
            approved = ""
        if self.grant is None or self.blocked_by:
            state = State.WAITING
        elif approved == self.capability.revision_id:
            waiting_for = WaitingFor.SLOT
        else:
            if verdict.runs_unasked(self.capability, always_asks=self.grant.ask):
                verdict = ledger.checked(verdict, invocation.requester.spender_id)
            unasked = verdict.runs_unasked(self.capability, always_asks=self.grant.ask)
            waiting_for = WaitingFor.SLOT if unasked else WaitingFor.PROVIDER
        return {
            "state": state,
            "waiting_for": waiting_for,
            "revision_id": self.capability.revision_id,
            "grant": self.grant.envelope if self.grant else "",
            "approved_revision": approved,
            **verdict.fields,
        }

    def claim(self, invocation: Invocation, verdict: Verdict) -> dict[str, Any]:
        """Counts it in its budgets. Returns the fields to add to a placement that has found a slot."""
        spend(verdict, invocation)
        return {
            "state": State.RUNNING,
            "waiting_for": "",
            "started_at": timezone.now(),
            "turn": self.next_turn,
        }


def standing_of(capability: Capability, requester: Identity, readiness: Readiness) -> Standing:
    grant = authorize(capability, requester)
    if grant is None:
        barred = requester.was_removed or is_barred(capability, requester)
        return Standing(capability, blocked_by=WaitingFor.AUTHORIZATION, barred=barred)
    if not readiness.ready:
        return Standing(capability, grant, readiness.waiting_for)
    next_turn = next((turn for [turn] in _last_turn(capability.id, requester.id)), 0) + 1
    if _own_hour_is_spent(capability, requester, next_turn) or _common_hour_is_spent(capability):
        return Standing(capability, grant, WaitingFor.HOURLY_LIMIT)
    return Standing(capability, grant, next_turn=next_turn)


def reason_to_end(invocation: Invocation, capability: Capability, requester: Identity) -> Outcome | None:
    """Why a pending invocation can never run, if that is so."""
    if invocation.expires_at <= timezone.now():
        return Outcome.error(State.EXPIRED, "expired", "The request expired before it could run.")
    if requester.removed_at:
        return REQUESTER_REMOVED
    if capability.removed_at:
        return Outcome.error(State.REJECTED, "tool_removed", "The provider no longer shares this tool.")
    return None


def reconsider(invocations: InvocationQuerySet, *, foresee: bool = False) -> None:
    """Judge those of them that are pending anew.

    A call keeps its verdict until its rules or its tool change, so the mere passing of time starts none.
    With `foresee`, one that may now run is also checked as its claim will check it, for a plan's sake.
    """
    invocations = invocations.incoming().filter(state__in=PENDING)
    if not invocations.exists():
        return
    with write():
        tools = cache(lambda key: Capability.objects.select_related("revision").get(id=key))
        standings = cache(
            lambda tool, requester: standing_of(
                tool, requester, readiness_for(requester, tool, tool.revision)
            )
        )
        ledger = Ledger()
        for each in invocations.select_related("requester").defer("sealed_input").order_by("created_at"):
            tool = tools(each.capability_id)
            if outcome := reason_to_end(each, tool, each.requester):
                finish(each, outcome)
            else:
                _place(each, standings(tool, each.requester), ledger, foresee)


def _place(invocation: Invocation, standing: Standing, ledger: Ledger, foresee: bool) -> None:
    tool, verdict = standing.capability, Verdict.of(invocation)
    fields = standing.placement(invocation, verdict, ledger)
    would_start = fields["waiting_for"] == WaitingFor.SLOT != invocation.waiting_for
    if (foresee and tool.rules_version and would_start) or not verdict.is_for(tool):
        try:
            verdict = verdict_on(tool, invocation.requester, input_of(invocation))
        except BadEvidence as error:
            finish(invocation, Outcome.error(State.REJECTED, error.code, error.message))
            return
        fields = standing.placement(invocation, verdict, ledger)
    settle(invocation, standing, verdict, fields)


def settle(invocation: Invocation, standing: Standing, verdict: Verdict, fields: dict[str, Any]) -> None:
    """Store where it stands, or end it."""
    if any(getattr(invocation, name) != value for name, value in fields.items()):
        if not update(invocation, fields, state=PENDING):
            return
        vars(invocation).update(fields)
    if refusal := standing.refusal(verdict):
        finish(invocation, refusal)


def _own_hour_is_spent(capability: Capability, requester: Identity, next_turn: int) -> bool:
    # With a limit of N, the run N turns back must be an hour old. Looking that one up costs
    # the same however high the limit is; counting the hour's runs would not.
    turn_back = next_turn - capability.max_per_hour
    if not capability.max_per_hour or turn_back < 1:
        return False
    return bool(_turn_since(capability.id, requester.id, turn_back, timezone.now() - _HOUR))


def _common_hour_is_spent(capability: Capability) -> bool:
    if not capability.total_per_hour:
        return False
    [[recent]] = _count_started_since(capability.id, timezone.now() - _HOUR)
    return bool(recent >= capability.total_per_hour)


@compiled
def _last_turn(capability: str, requester: str) -> QuerySet[Any, Any]:
    runs = Invocation.objects.filter(capability=capability, requester=requester, turn__gt=0)
    return runs.order_by("-turn").values_list("turn")[:1]


@compiled
def _turn_since(capability: str, requester: str, turn: int, since: datetime) -> QuerySet[Any, Any]:
    runs = Invocation.objects.filter(capability=capability, requester=requester)
    return runs.filter(turn=turn, started_at__gt=since).values_list("turn")


@compiled
def _count_started_since(capability: str, since: datetime) -> QuerySet[Any, Any]:
    return counted(Invocation.objects.filter(capability=capability, started_at__gt=since))
