"""How much a requester may put on this node, whatever the tools' policies say."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import BigIntegerField, F, Func, QuerySet
from django.db.models.functions import Length
from django.utils import timezone

from autopilot.access.contract import MAX_INPUT_BYTES
from autopilot.errors import TooLarge, TooMany
from autopilot.invocations.shares import check_share
from autopilot.models import PENDING, Identity, Invocation, Role, State
from autopilot.models.invocations import InvocationQuerySet
from autopilot.queries import compiled
from autopilot.text import size_in_words


@dataclass(frozen=True)
class Caps:
    input_bytes: int
    pending: int
    per_hour: int = 0  # Submissions, whether or not they run. 0 is no limit.


_ACCOUNT = Caps(MAX_INPUT_BYTES, pending=1000)
CAPS: dict[str, Caps] = {
    Role.OWNER: _ACCOUNT,
    Role.APPROVER: _ACCOUNT,
    Role.MEMBER: _ACCOUNT,
    Role.AGENT: _ACCOUNT,
    Role.DEVICE: _ACCOUNT,
    Role.CONTACT: Caps(1 << 20, pending=100, per_hour=3600),
    Role.STRANGER: Caps(64 << 10, pending=10, per_hour=120),
}
# A stranger can make a new identity for each request, so strangers are also counted together.
ALL_STRANGERS = Caps(CAPS[Role.STRANGER].input_bytes, pending=100, per_hour=600)
PENDING_BYTES = 256 << 20
REFUSALS_PER_HOUR = 1000
KEPT_REFUSAL_BYTES = 16 << 10


def check_input_size(requester: Identity, size: int) -> None:
    limit = CAPS[requester.role].input_bytes
    if size > limit:
        raise TooLarge(f"The input is over the limit of {size_in_words(limit)}.")


def count_against_caps(invocation: Invocation, requester: Identity) -> None:
    """For a call that has been judged, and is about to be stored."""
    service_id = invocation.capability.service_id if invocation.capability else None
    check_room(requester, stays_pending=invocation.is_pending, service_id=service_id)
    if invocation.is_finished:
        refused = Invocation.objects.with_errors().filter(
            state__in=(State.REJECTED, State.EXPIRED, State.CANCELLED),
            requester=requester.id,
            decided_at=None,
        )
        _check_rate(refused, REFUSALS_PER_HOUR, "you that it must refuse")
        if len(invocation.sealed_input) > KEPT_REFUSAL_BYTES:
            invocation.sealed_input = b""  # The request signs its hash, so the receipt verifies without it.


def check_room(requester: Identity, *, stays_pending: bool, service_id: object = None) -> None:
    """Exact inside `write()`."""
    caps = CAPS[requester.role]
    check_share(requester.id, service_id)
    if stays_pending:
        [[pending, size]] = _pending_of(requester.id)
        _check_pending(pending, caps, "you")
        if (size or 0) >= PENDING_BYTES:
            raise _too_many_pending(f"{size_in_words(PENDING_BYTES)} of pending inputs from you")
    if caps.per_hour:
        _check_rate(Invocation.objects.filter(requester=requester.id), caps.per_hour, "you")
    if requester.role == Role.STRANGER:
        of_strangers = Invocation.objects.filter(requester__role=Role.STRANGER)
        whom = "requesters that it does not know"
        if stays_pending:
            _check_pending(of_strangers.filter(state__in=PENDING).count(), ALL_STRANGERS, whom)
        _check_rate(of_strangers, ALL_STRANGERS.per_hour, whom)


def _check_pending(pending: int, caps: Caps, whom: str) -> None:
    if pending >= caps.pending:
        raise _too_many_pending(f"{caps.pending:,} pending requests from {whom}")


def _too_many_pending(limit: str) -> TooMany:
    return TooMany(
        f"This node holds at most {limit}. Wait for some to finish, or cancel some.", code="too_many_pending"
    )


def _check_rate(invocations: InvocationQuerySet, per_hour: int, whom: str) -> None:
    if invocations.filter(created_at__gt=timezone.now() - timedelta(hours=1)).count() >= per_hour:
        raise TooMany(f"This node takes at most {per_hour:,} requests an hour from {whom}.")


@compiled
def _pending_of(requester: str) -> QuerySet[Any, Any]:
    """One row: their number, and the size of their inputs."""
    return Invocation.objects.filter(state__in=PENDING, requester=requester).values_list(
        Func(F("pk"), function="COUNT", output_field=BigIntegerField()),
        Func(Length("sealed_input"), function="SUM", output_field=BigIntegerField()),
    )
