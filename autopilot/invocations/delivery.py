"""Whether a requester has been given a call's outcome, through any door.

Where a door has no idempotency key, an identical call joins the earlier one until then. The MCP
door stores a delivery only after its answer has left: a crash in between repeats an answer, never a call.
"""

from datetime import datetime, timedelta
from typing import cast

from django.db.models import Q

from autopilot.invocations.commits import commit
from autopilot.models import Invocation
from autopilot.models.invocations import InvocationQuerySet
from autopilot.queries import compiled, update

JOIN_WINDOW = timedelta(hours=24)  # From the end of a call whose outcome nobody fetched.

_delivered: set[str] = set()  # Known here, and not yet stored.


def note_delivery(invocation: Invocation) -> None:
    """Quick enough for the event loop. `store_deliveries` writes it, together with others."""
    if invocation.joinable and invocation.is_finished:
        _delivered.add(invocation.id)


def store_deliveries() -> None:
    if ids := _delivered.copy():
        commit(lambda: Invocation.objects.filter(id__in=ids).update(joinable=False))
        _delivered.difference_update(ids)


def call_to_join(invocation: Invocation) -> Invocation | None:
    """Call inside its `commit`. A requester may be quicker than our write of its last delivery."""
    delivered, since = _delivered.copy(), invocation.created_at - JOIN_WINDOW
    for earlier in _undelivered(invocation.requester_id, invocation.request_digest, since):
        if earlier.id not in delivered:
            return cast(Invocation, earlier)
        update(earlier, {"joinable": False})
    return None


@compiled
def _undelivered(requester: str, digest: str, since: datetime) -> InvocationQuerySet:
    same = Invocation.objects.filter(requester=requester, request_digest=digest, joinable=True)
    return same.filter(Q(finished_at=None) | Q(finished_at__gt=since))
