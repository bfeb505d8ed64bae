"""The calls that wait for nothing but a slot, and the hints that start them. Requesters take turns."""

import math
import time
from collections import Counter
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from autopilot.models import Capability, Invocation, State, WaitingFor
from autopilot.models.invocations import InvocationQuerySet
from autopilot.queries import compiled
from autopilot.runtime import runtime

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 15.0
_HINTS_AHEAD = 32  # For each tool and requester.

_hints: dict[str, tuple[float, float]] = {}  # When each went out, and the pause until the next.


def in_line() -> InvocationQuerySet:
    return Invocation.objects.incoming().filter(state=State.QUEUED, waiting_for=WaitingFor.SLOT)


def slots_of(capability: Capability) -> tuple[int, int]:
    """How many are free, and how many would be once everyone in line had one."""
    taken = dict(_taken(capability.id))
    free = capability.max_concurrent - taken.get(State.RUNNING, 0)
    return free, free - taken.get(State.QUEUED, 0)


def is_crowded(slots_left: int) -> bool:
    """Whether calls may wait for a slot. With more to spare, those in line are waiting for a thread."""
    return slots_left <= 2


def dispatch(invocation_id: str, pause: float = _FIRST_PAUSE_SECONDS) -> None:
    if runtime().dispatch(invocation_id):
        _hints[invocation_id] = (time.monotonic(), pause)


def hand_on_slot(capability: Capability, *, after: str) -> None:
    """To the requester whose turn follows. To two calls, as one that ended just now may have the first."""
    if is_crowded(slots_of(capability)[0]):
        for [invocation_id] in _next_two(capability.id, after):
            runtime().dispatch(invocation_id)


def repeat_hints() -> None:
    """For each call that could have a slot and is still in line, at growing intervals."""
    known, line = set(_hints), _heads()
    for invocation_id in known.difference(each[0] for each in line):
        del _hints[invocation_id]
    if not line:
        return
    taken, now = Counter(dict(_running())), time.monotonic()
    # Behind a backlog a hint is more likely late than lost, and repeats would only lengthen the backlog.
    least_pause = _LONGEST_PAUSE_SECONDS if runtime().has_backlog() else 0
    for invocation_id, capability_id, slots in line:
        taken[capability_id] += 1
        sent_at, pause = _hints.get(invocation_id, (-math.inf, _FIRST_PAUSE_SECONDS / 2))
        if taken[capability_id] > slots:
            _hints.pop(invocation_id, None)  # So that it is hinted as soon as there is a slot.
        elif now - sent_at >= max(pause, least_pause):
            dispatch(invocation_id, min(pause * 2, _LONGEST_PAUSE_SECONDS))


def _ranked() -> Any:
    own = [F("capability"), F("requester")]
    return in_line().annotate(rank=Window(RowNumber(), own, order_by="created_at"))


@compiled
def _heads() -> Any:
    heads = _ranked().filter(rank__lte=_HINTS_AHEAD).order_by("rank", "created_at")
    return heads.values_list("id", "capability", "capability__max_concurrent")


@compiled
def _next_two(capability: str, after: str) -> Any:
    line = _ranked().filter(capability=capability).annotate(has_had_turn=Q(requester__id__lte=after))
    return line.order_by("rank", "has_had_turn", "requester_id").values_list("id")[:2]


@compiled
def _running() -> QuerySet[Any, Any]:
    return Invocation.objects.filter(state=State.RUNNING).values_list("capability").annotate(calls=Count("*"))


@compiled
def _taken(capability: str) -> QuerySet[Any, Any]:
    running = Q(state=State.RUNNING, capability=capability)
    waiting = Q(state=State.QUEUED, capability=capability, waiting_for=WaitingFor.SLOT)
    return Invocation.objects.filter(running | waiting).values_list("state").annotate(calls=Count("*"))
