"""Purging old payloads. The signed records stay, so receipts still verify, without their contents."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from autopilot.access.rules.budgets import PERIODS
from autopilot.errors import Invalid
from autopilot.invocations.storage import storage, stored_names
from autopilot.models import Grant, Identity, Invocation, Role
from autopilot.models.rules import Spending
from autopilot.node_settings import get_setting, put_setting
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.store import write

MAX_RETENTION_DAYS = 36_500
STRANGER_RETENTION = timedelta(days=3)
_BATCH = 500  # Rows in one transaction, so that calls go on during a large purge.


def retention_days() -> int | None:
    """None keeps payloads for ever."""
    days: int | None = get_setting("retention_days")
    return days


def set_retention(days: int | None, *, by: Actor) -> None:
    by.check_owner()
    if days is not None and not 0 <= days <= MAX_RETENTION_DAYS:
        raise Invalid(f"Payloads can be kept from 0 to {MAX_RETENTION_DAYS:,} days, or for ever.")
    with write():
        put_setting("retention_days", days)
        audit.record(by, "retention", "payloads", days=days)


def purge() -> int:
    """Apply the retention setting now. Returns how many invocations lost their payloads."""
    now = timezone.now()
    of_strangers = Q(from_stranger=True, finished_at__lt=now - STRANGER_RETENTION)
    with write():
        # What strangers asked for in vain is no evidence of anything, and must not pile up.
        Invocation.objects.filter(of_strangers, started_at=None, decided_at=None).delete()
        Spending.objects.filter(at__lt=now - max(PERIODS.values())).delete()
        unused = Grant.objects.filter(holder__role=Role.STRANGER, holder__invocations=None)
        unused.filter(by_hand=False, ask=False, holder__bars=None).delete()
        gone = Identity.objects.filter(
            role=Role.STRANGER, name="", invocations=None, grants=None, bars=None, rules=None
        )
        gone.exclude(id__in=Invocation.objects.outgoing().values("provider")).delete()
    due = of_strangers
    if (days := retention_days()) is not None:
        due |= Q(finished_at__lt=now - timedelta(days=days))
    ids = list(Invocation.objects.filter(due, purged=False).values_list("id", flat=True))
    for start in range(0, len(ids), _BATCH):
        with write():
            batch = Invocation.objects.filter(id__in=ids[start : start + _BATCH])
            batch.update(purged=True, sealed_input=b"", sealed_answer=b"")
    _purge_files()
    return len(ids)


def _purge_files() -> None:
    """By what the storage holds, so that it also finds what a crash left between a file and its result."""
    stored = list(stored_names().items())
    for start in range(0, len(stored), _BATCH):
        batch = dict(stored[start : start + _BATCH])
        unwanted = Invocation.objects.filter(Q(purged=True) | Q(error_code__gt=""), id__in=batch.values())
        ids = set(unwanted.values_list("id", flat=True))
        for name in [name for name in batch if batch[name] in ids]:
            storage().delete(name)
