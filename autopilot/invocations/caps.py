"""How much a requester may put on this node, whatever the tools' policies say."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from autopilot.access.contract import MAX_INPUT_BYTES
from autopilot.errors import TooLarge, TooMany
from autopilot.models import PENDING, Identity, Invocation, Role
from autopilot.models.invocations import InvocationQuerySet
from autopilot.text import size_in_words


@dataclass(frozen=True)
class Caps:
    input_bytes: int
    pending: int
    per_hour: int | None = None  # Submissions, whether or not they run.


_ACCOUNT = Caps(MAX_INPUT_BYTES, pending=1000)
CAPS: dict[str, Caps] = {
    Role.OWNER: _ACCOUNT,
    Role.AGENT: _ACCOUNT,
    Role.DEVICE: _ACCOUNT,
    Role.CONTACT: Caps(1 << 20, pending=100, per_hour=3600),
    Role.STRANGER: Caps(64 << 10, pending=10, per_hour=120),
}
# A stranger can make a new identity for each request, so strangers are also counted together.
ALL_STRANGERS = Caps(CAPS[Role.STRANGER].input_bytes, pending=100, per_hour=600)


def check_input_size(requester: Identity, size: int) -> None:
    limit = CAPS[requester.role].input_bytes
    if size > limit:
        raise TooLarge(f"The input is over the limit of {size_in_words(limit)}.")


def check_room(requester: Identity, *, stays_pending: bool) -> None:
    """Exact inside `write()`."""
    own = Invocation.objects.filter(requester=requester.id)
    _check(own, CAPS[requester.role], "you", stays_pending)
    if requester.role == Role.STRANGER:
        of_strangers = Invocation.objects.filter(requester__role=Role.STRANGER)
        _check(of_strangers, ALL_STRANGERS, "requesters that it does not know", stays_pending)


def _check(invocations: InvocationQuerySet, caps: Caps, whom: str, stays_pending: bool) -> None:
    if stays_pending and invocations.filter(state__in=PENDING).count() >= caps.pending:
        raise TooMany(
            f"This node holds at most {caps.pending:,} pending requests from {whom}. "
            "Wait for some to finish, or cancel some.",
            code="too_many_pending",
        )
    if caps.per_hour is None:
        return
    if invocations.filter(created_at__gt=timezone.now() - timedelta(hours=1)).count() >= caps.per_hour:
        raise TooMany(f"This node takes at most {caps.per_hour:,} requests an hour from {whom}.")
