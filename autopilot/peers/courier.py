"""A running node's rounds to other nodes, for the results that it is owed."""

import logging
import math
import time
from datetime import timedelta

from django.utils import timezone

from autopilot.errors import BnwError, EffectsUnknown
from autopilot.models import UNFINISHED, Invocation, State, WaitingFor
from autopilot.models.invocations import InvocationQuerySet
from autopilot.peers.outgoing import end_here, fetch_result
from autopilot.queries import compiled
from autopilot.runtime.waiters import waiters

logger = logging.getLogger(__name__)

GIVE_UP_AFTER = timedelta(days=30)  # Counted from the invocation's expiry.


class Courier:
    """Asks often while a call is young or someone waits for it, then less so."""

    def __init__(self) -> None:
        self._asked_at: dict[str, float] = {}
        self._silent_until: dict[str | None, float] = {}

    def make_round(self) -> None:
        outstanding: list[Invocation] = _outstanding()
        self._asked_at = {each.id: self._asked_at.get(each.id, -math.inf) for each in outstanding}
        watched = set(waiters.watched())
        # The longest unasked first, or one that always fails would keep its node silent for the rest.
        for invocation in sorted(outstanding, key=lambda each: self._asked_at[each.id]):
            age = (timezone.now() - invocation.created_at).total_seconds()
            pause = min(age / 10, 1 if invocation.id in watched else 60)
            due = max(
                self._asked_at[invocation.id] + pause, self._silent_until.get(invocation.provider_id, 0)
            )
            first_try = invocation.waiting_for == WaitingFor.DELIVERY and age < 2  # That is the submitter's.
            if not first_try and time.monotonic() >= due:
                self._ask(invocation)
                self._asked_at[invocation.id] = time.monotonic()

    def _ask(self, invocation: Invocation) -> None:
        started = time.monotonic()
        try:
            fetch_result(invocation)
        except BnwError as error:
            logger.warning("invocation %s: no news: %s", invocation.id, error.message)
            # A node that is slow to fail must not take the courier's time from the others.
            self._silent_until[invocation.provider_id] = (
                time.monotonic() + 2 + 10 * (time.monotonic() - started)
            )
            if timezone.now() > invocation.expires_at + GIVE_UP_AFTER:
                end_here(invocation, State.FAILED, EffectsUnknown(f"{invocation.provider} never answered."))


@compiled
def _outstanding() -> InvocationQuerySet:
    return Invocation.objects.outgoing().filter(state__in=UNFINISHED).defer("sealed_input", "sealed_answer")
