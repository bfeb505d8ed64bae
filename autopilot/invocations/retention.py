"""Purging old payloads, and moving older records to the archive.

Each step is a small transaction on rows that an index finds, so a round costs what is due, and no more.
"""

import time
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Length
from django.utils import timezone

from autopilot.access.rules.budgets import PERIODS
from autopilot.errors import Invalid
from autopilot.invocations import restoring, space
from autopilot.invocations.archive import write_archive
from autopilot.invocations.delivery import JOIN_WINDOW
from autopilot.invocations.files import has_file
from autopilot.invocations.storage import discard
from autopilot.models import Grant, Identity, Invocation, Role, Rule, Spending, UsedKey
from autopilot.models.invocations import InvocationQuerySet
from autopilot.node_settings import get_setting, put_setting
from autopilot.options import Option
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.store import write
from autopilot.text import plural

_DAYS = (0, 36_500)
RETENTION = Option(
    "retention_days", "integer", "Days to keep contents", "Inputs, outputs and files.", range=_DAYS
)
ARCHIVE = Option(
    "archive_days",
    "integer",
    "Days to keep records",
    "Older calls leave the database for the archive, as receipts.",
    range=_DAYS,
)
PERIOD_OPTIONS = (RETENTION, ARCHIVE)
STRANGER_RETENTION = timedelta(days=3)
COUNTED_FOR = timedelta(hours=1)  # The hourly limits count rows, so none is archived sooner.
_BATCH = 250
_ROW_BYTES = 8 << 10  # About what changing one row writes, with its indexes.


def periods() -> dict[str, int | None]:
    """In days, by the names of their options. None is for ever."""
    return {each.name: get_setting(each.name) for each in PERIOD_OPTIONS}


def set_periods(wanted: Mapping[str, int | None], *, by: Actor) -> None:
    """A period that is left out stays as it is."""
    by.check_owner()
    with write():
        before = periods()
        after = {name: wanted.get(name, days) for name, days in before.items()}
        contents, records = after.values()
        if any(days is not None and not 0 <= days <= _DAYS[1] for days in after.values()):
            raise Invalid(f"A period is from 0 to {_DAYS[1]:,} days, or for ever.")
        if records is not None and (contents is None or contents > records):
            raise Invalid(
                f"Records would be kept {in_words(records)} and their contents {in_words(contents)}, but the "
                "archive holds no contents. Shorten the retention, or archive later."
            )
        for name, subject in zip(after, ("payloads", "records"), strict=True):
            if after[name] != before[name]:
                put_setting(name, after[name])
                audit.record(by, "retention", subject, days=after[name])


def in_words(days: int | None) -> str:
    return "for ever" if days is None else f"for {plural(days, 'day')}"


def purge() -> tuple[int, int]:
    """Apply both periods now. Returns how many calls lost their payloads, and how many were archived."""
    now = timezone.now()
    purged = sum(_in_batches(_purge_some, now, of_strangers) for of_strangers in (False, True))
    space.give_back()  # The archive may need that room.
    _drop_what_counts_no_more(now)
    archived, of_strangers = (_in_batches(_archive_some, now, strangers) for strangers in (False, True))
    # What strangers asked for in vain is no evidence of anything, and must not pile up.
    in_vain = Invocation.objects.filter(from_stranger=True, started_at=None, decided_at=None)
    if _in_batches(_delete_some, in_vain.filter(finished_at__lt=now - STRANGER_RETENTION)) or of_strangers:
        _drop_strangers_without_calls()
    space.give_back()
    restoring.mark_progress()
    return purged, archived + of_strangers


def _in_batches(step: Callable[..., int], *arguments: Any) -> int:
    total = 0
    while done := step(*arguments):
        total += done
        time.sleep(0.002)  # The lock is not fair, and calls must get their turn.
    return total


def _ended(before: datetime, *, purged: bool, of_strangers: bool) -> InvocationQuerySet:
    """Worded so that SQLite uses `invocation_by_end`, which it does not for a bare boolean."""
    rows = Invocation.objects.filter(purged__in=[purged], from_stranger__in=[of_strangers])
    return rows.filter(finished_at__lt=before).order_by("finished_at")


def _kept_for(period: Option) -> timedelta | None:
    """Read for each batch, so that a change of mind stops a long round."""
    days = get_setting(period.name)
    return None if days is None else timedelta(days=days)


def _rows_in_a_step() -> int:
    return max(1, min(_BATCH, space.step_bytes() // _ROW_BYTES))


def _purge_some(now: datetime, of_strangers: bool) -> int:
    kept = _kept_for(RETENTION)
    if of_strangers and (kept is None or kept > STRANGER_RETENTION):
        kept = STRANGER_RETENTION
    if kept is None:
        return 0
    due = _ended(now - kept, purged=False, of_strangers=of_strangers)
    sized = due.annotate(size=Length("sealed_input") + Length("sealed_answer") + _ROW_BYTES)
    calls = list(sized.only("state", "purged", "result", "error_code", "file_bytes")[:_BATCH])
    if not calls:
        return 0
    room, sizes = space.step_bytes(), list(accumulate(vars(each)["size"] for each in calls))
    calls = calls[: max(1, sum(size <= room for size in sizes))]
    for call in calls:  # Before the row says so, or a crash would leave a file for good.
        if call.file_bytes or has_file(call):
            discard(call.id, interrupted=bool(call.error_code))
    with space.erasing(sizes[len(calls) - 1]), write():
        batch = Invocation.objects.filter(id__in=[each.id for each in calls])
        batch.update(purged=True, sealed_input=b"", sealed_answer=b"", file_bytes=None)
    return len(calls)


def _archive_some(now: datetime, of_strangers: bool) -> int:
    if (kept := _kept_for(ARCHIVE)) is None:
        return 0
    due = _ended(now - max(kept, COUNTED_FOR), purged=True, of_strangers=of_strangers)
    due = due.exclude(joinable=True, finished_at__gt=now - JOIN_WINDOW)
    if of_strangers:
        due = due.exclude(started_at=None, decided_at=None)  # These are dropped.
    calls = list(due.prefetch_related("requester", "provider", "revision")[: _rows_in_a_step()])
    if calls:
        write_archive(calls)  # On disk first. After a crash here the calls are archived again.
        with write():
            restoring.remember_archived(calls)
            Invocation.objects.filter(id__in=[each.id for each in calls]).delete()
    return len(calls)


def _drop_what_counts_no_more(now: datetime) -> None:
    _in_batches(_delete_some, UsedKey.objects.filter(at__lt=now - restoring.KEYS_KEPT))
    for rule in Rule.objects.all():
        _in_batches(_delete_some, Spending.objects.filter(rule=rule, at__lt=now - max(PERIODS.values())))


def _drop_strangers_without_calls() -> None:
    """No index finds a requester's calls, so this is only done when some of theirs have gone."""
    unused = Grant.objects.filter(holder__role=Role.STRANGER, holder__invocations=None)
    _in_batches(_delete_some, unused.filter(by_hand=False, ask=False, holder__bars=None))
    gone = Identity.objects.filter(
        role=Role.STRANGER, name="", invocations=None, grants=None, bars=None, rules=None
    )
    _in_batches(_delete_some, gone.exclude(id__in=Invocation.objects.outgoing().values("provider")))


def _delete_some(rows: QuerySet[Any]) -> int:
    if not (keys := list(rows.values_list("pk", flat=True)[: _rows_in_a_step()])):
        return 0
    with write():
        return rows.filter(pk__in=keys).delete()[0]
