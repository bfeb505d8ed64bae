"""Whether a requester has been given a call's outcome, through any door.

Where a door has no idempotency key, an identical call joins the earlier one until then. The MCP
door stores a delivery only after its answer has left: a crash in between repeats an answer, never a call.
"""

import threading
from datetime import datetime, timedelta

from django.db.models import Q

from autopilot.models import Invocation
from autopilot.models.invocations import InvocationQuerySet
from autopilot.queries import compiled, update
from autopilot.store import write

JOIN_WINDOW = timedelta(hours=24)  # From the end of a call whose outcome nobody fetched.

_delivered: list[Invocation] = []
_storing = threading.Lock()


def note_delivery(invocation: Invocation) -> None:
    """Quick enough for the event loop. `store_deliveries` writes it."""
    if invocation.joinable and invocation.is_finished:
        _delivered.append(invocation)


def store_deliveries() -> None:
    """Also due before each call that could join: its requester may be quicker than our write."""
    with _storing:
        while _delivered:
            with write():
                update(_delivered[0], {"joinable": False})
            del _delivered[0]


def call_to_join(invocation: Invocation) -> Invocation | None:
    since = invocation.created_at - JOIN_WINDOW
    return next(iter(_undelivered(invocation.requester_id, invocation.request_digest, since)), None)


@compiled
def _undelivered(requester: str, digest: str, since: datetime) -> InvocationQuerySet:
    same = Invocation.objects.filter(requester=requester, request_digest=digest, joinable=True)
    return same.filter(Q(finished_at=None) | Q(finished_at__gt=since))
