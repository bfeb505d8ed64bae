"""Making up for lost hints, and for the passing of time. The database alone says what is to be done."""

from django.db.models import Q
from django.utils import timezone

from autopilot.invocations.admission import reconsider
from autopilot.invocations.delivery import store_deliveries
from autopilot.invocations.heartbeat import BEAT_SECONDS, ClaimWatch
from autopilot.invocations.line import repeat_hints
from autopilot.invocations.notifications import notify_people
from autopilot.invocations.outcomes import read_old_statuses
from autopilot.invocations.retention import purge
from autopilot.models import UNFINISHED, Invocation, WaitingFor
from autopilot.queries import compiled
from autopilot.runtime.chores import Chore
from autopilot.runtime.waiters import waiters

# These can change with no action of ours: a file is edited, a server comes back, an hour passes.
_MAY_PASS = (WaitingFor.SECRET, WaitingFor.SIGN_IN, WaitingFor.REVIEW, WaitingFor.HOURLY_LIMIT)
_unfinished = compiled(lambda: Invocation.objects.filter(state__in=UNFINISHED).values_list("id"))


def sweeper_chores() -> list[Chore]:
    return [
        Chore("dispatch", 0.1, _make_up_for_hints),
        Chore("deliveries", 0.1, store_deliveries),
        Chore("claims", BEAT_SECONDS, ClaimWatch().check),
        Chore("reconsider", 1.0, _reconsider_overdue),
        Chore("notify", 0.5, notify_people),
        Chore("old statuses", 2.0, read_old_statuses),
        Chore("retention", 60.0, purge),
    ]


def _make_up_for_hints() -> None:
    repeat_hints()
    if watched := set(waiters.watched()):
        for invocation_id in watched.difference(each for [each] in _unfinished()):
            waiters.wake(invocation_id)


def _reconsider_overdue() -> None:
    reconsider(Invocation.objects.filter(Q(waiting_for__in=_MAY_PASS) | Q(expires_at__lte=timezone.now())))
