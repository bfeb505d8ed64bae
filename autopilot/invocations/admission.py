"""Judging a pending invocation: what it waits for, and whether it may be claimed.

All of it runs inside `write()` on rows read there, so every answer still holds at the commit.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from autopilot.access.backend import Readiness, readiness_of
from autopilot.access.grants import authorize, is_barred
from autopilot.invocations.results import Outcome, finish
from autopilot.models import PENDING, Capability, Grant, Identity, Invocation, Mode, State, WaitingFor
from autopilot.models.invocations import InvocationQuerySet
from autopilot.queries import compiled, counted, update
from autopilot.store import write

_HOUR = timedelta(hours=1)
REQUESTER_REMOVED = Outcome.error(State.CANCELLED, "requester_removed", "The requester was removed.")
_BARRED = Outcome.error(State.REJECTED, "barred", "The provider has barred you from this tool.")


@dataclass(frozen=True)
class Standing:
    """What holds for all of one requester's calls to one capability, at this moment."""

    capability: Capability
    grant: Grant | None = None
    blocked_by: WaitingFor | None = None
    next_turn: int = 0
    refusal: Outcome | None = None  # They end, and do not wait.

    def placement(self, invocation: Invocation) -> dict[str, Any]:
        """The fields that say where a pending invocation stands."""
        if self.grant is None or self.blocked_by:
            state, waiting_for = State.WAITING, self.blocked_by
        else:
            unattended = self.capability.effective_mode == Mode.AUTO and not self.grant.ask
            approved = invocation.approved_revision == self.capability.revision_id
            state, waiting_for = (
                State.QUEUED,
                WaitingFor.SLOT if unattended or approved else WaitingFor.PROVIDER,
            )
        return {
            "state": state,
            "waiting_for": waiting_for,
            "revision_id": self.capability.revision_id,
            "grant": self.grant.envelope if self.grant else "",
        }

    def claim(self) -> dict[str, Any]:
        """The fields to add to a placement that waits for a slot, once there is one."""
        return {
            "state": State.RUNNING,
            "waiting_for": "",
            "started_at": timezone.now(),
            "turn": self.next_turn,
        }


def standing_of(capability: Capability, requester: Identity, readiness: Readiness) -> Standing:
    grant = authorize(capability, requester)
    if grant is None:
        refused = requester.was_removed or is_barred(capability, requester)
        return Standing(capability, blocked_by=WaitingFor.AUTHORIZATION, refusal=_BARRED if refused else None)
    if not readiness.ready:
        return Standing(capability, grant, readiness.waiting_for)
    next_turn = next((turn for [turn] in _last_turn(capability.id, requester.id)), 0) + 1
    if _own_hour_is_spent(capability, requester, next_turn) or _common_hour_is_spent(capability):
        return Standing(capability, grant, WaitingFor.HOURLY_LIMIT)
    return Standing(capability, grant, next_turn=next_turn)


def free_slots(capability: Capability, *, after_those_in_line: bool = False) -> int:
    [[ahead]] = (
        _count_running_or_in_line(capability.id) if after_those_in_line else _count_running(capability.id)
    )
    return int(capability.max_concurrent - ahead)


def reason_to_end(invocation: Invocation, capability: Capability, requester: Identity) -> Outcome | None:
    """Why a pending invocation can never run, if that is so."""
    if invocation.expires_at <= timezone.now():
        return Outcome.error(State.EXPIRED, "expired", "The request expired before it could run.")
    if requester.removed_at:
        return REQUESTER_REMOVED
    if capability.removed_at:
        return Outcome.error(State.REJECTED, "tool_removed", "The provider no longer shares this tool.")
    return None


def reconsider(invocations: InvocationQuerySet) -> None:
    """Judge those of them that are pending anew."""
    invocations = invocations.incoming().filter(state__in=PENDING)
    if not invocations.exists():
        return
    with write():
        groups = defaultdict(list)
        for invocation in invocations.select_related("requester").defer("sealed_input"):
            groups[invocation.capability_id, invocation.requester_id].append(invocation)
        for (capability_id, _), group in groups.items():
            _reconsider_group(Capability.objects.select_related("revision").get(id=capability_id), group)


def _reconsider_group(capability: Capability, group: list[Invocation]) -> None:
    requester = group[0].requester
    standing = None
    for invocation in group:
        if outcome := reason_to_end(invocation, capability, requester):
            finish(invocation, outcome)
            continue
        standing = standing or standing_of(capability, requester, readiness_of(capability.revision))
        if standing.refusal:
            finish(invocation, standing.refusal)
            continue
        fields = standing.placement(invocation)
        if any(getattr(invocation, name) != value for name, value in fields.items()):
            update(invocation, fields)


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


@compiled
def _count_running(capability: str) -> QuerySet[Any, Any]:
    return counted(Invocation.objects.filter(state=State.RUNNING, capability=capability))


@compiled
def _count_running_or_in_line(capability: str) -> QuerySet[Any, Any]:
    running = Q(state=State.RUNNING, capability=capability)
    in_line = Q(state=State.QUEUED, capability=capability, waiting_for=WaitingFor.SLOT)
    return counted(Invocation.objects.filter(running | in_line))
