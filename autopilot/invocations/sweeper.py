"""Making up for lost hints, and for the passing of time. The database alone says what is to be done."""

import math
import time
from collections import Counter

from django.db.models import Q
from django.utils import timezone

from autopilot.invocations.admission import reconsider
from autopilot.invocations.heartbeat import BEAT_SECONDS, ClaimWatch
from autopilot.invocations.notifications import notify_people
from autopilot.invocations.outcomes import read_old_statuses
from autopilot.invocations.retention import purge
from autopilot.invocations.running import in_line
from autopilot.models import UNFINISHED, Invocation, State, WaitingFor
from autopilot.queries import compiled
from autopilot.runtime import runtime
from autopilot.runtime.chores import Chore
from autopilot.runtime.waiters import waiters

# These can change with no action of ours: a file is edited, a server comes back, an hour passes.
_MAY_PASS = (WaitingFor.SECRET, WaitingFor.SIGN_IN, WaitingFor.REVIEW, WaitingFor.HOURLY_LIMIT)
_MOST_HINTS_OUT = 200
_LONGEST_PAUSE_SECONDS = 15.0

_line = compiled(
    lambda: in_line().order_by("created_at").values_list("id", "capability", "capability__max_concurrent")
)
_running = compiled(lambda: Invocation.objects.filter(state=State.RUNNING).values_list("capability"))
_unfinished = compiled(lambda: Invocation.objects.filter(state__in=UNFINISHED).values_list("id"))


def sweeper_chores() -> list[Chore]:
    return [
        Chore("dispatch", 0.1, _Dispatcher().sweep),
        Chore("claims", BEAT_SECONDS, ClaimWatch().check),
        Chore("reconsider", 1.0, _reconsider_overdue),
        Chore("notify", 0.5, notify_people),
        Chore("old statuses", 2.0, read_old_statuses),
        Chore("retention", 600.0, purge),
    ]


class _Dispatcher:
    def __init__(self) -> None:
        self._hints: dict[str, tuple[float, float]] = {}  # When each went out, and the pause until the next.

    def sweep(self) -> None:
        self._dispatch_those_with_a_slot()
        if watched := set(waiters.watched()):
            for invocation_id in watched.difference(each for [each] in _unfinished()):
                waiters.wake(invocation_id)

    def _dispatch_those_with_a_slot(self) -> None:
        before, self._hints = self._hints, {}
        if not (line := _line()):
            return
        taken = Counter(capability_id for [capability_id] in _running())
        now = time.monotonic()
        # Behind a backlog a hint is more likely late than lost, and repeats would only lengthen the backlog.
        least_pause = _LONGEST_PAUSE_SECONDS if runtime().has_backlog() else 0
        for invocation_id, capability_id, slots in line:
            if taken[capability_id] >= slots or len(self._hints) >= _MOST_HINTS_OUT:
                continue
            taken[capability_id] += 1
            sent_at, pause = before.get(invocation_id, (-math.inf, 0.25))
            if now - sent_at >= max(pause, least_pause) and runtime().dispatch(invocation_id):
                sent_at, pause = now, min(pause * 2, _LONGEST_PAUSE_SECONDS)
            self._hints[invocation_id] = (sent_at, pause)


def _reconsider_overdue() -> None:
    reconsider(Invocation.objects.filter(Q(waiting_for__in=_MAY_PASS) | Q(expires_at__lte=timezone.now())))
