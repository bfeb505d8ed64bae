"""The last day's calls and failures, by the hour."""

import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.core.cache import cache
from django.utils import timezone

from autopilot.doors.console.pages import version_of
from autopilot.models import Invocation, State

HOURS = 24
_HOUR = timedelta(hours=1)
_CALLS_FOR_A_SECOND_OF_REST = 2000


@dataclass(frozen=True)
class Hour:
    start: datetime
    calls: int
    failures: int
    api_errors: int


@dataclass(frozen=True)
class Activity:
    hours: list[Hour]
    news: str
    counted_at: float

    @property
    def calls(self) -> int:
        return sum(hour.calls for hour in self.hours)

    @property
    def failures(self) -> int:
        return sum(hour.failures for hour in self.hours)

    @property
    def api_errors(self) -> int:
        return sum(hour.api_errors for hour in self.hours)

    @property
    def peak(self) -> int:
        return max(hour.calls for hour in self.hours)

    @property
    def bars(self) -> list[tuple[Hour, float, float]]:
        """Each hour with its two heights out of 100. One call among thousands still shows."""
        peak = self.peak

        def height(count: int) -> float:
            return round(max(100 * count / peak, 3), 1) if count else 0

        return [(hour, height(hour.calls), height(hour.failures + hour.api_errors)) for hour in self.hours]


def activity(news: str) -> Activity:
    """Counted again when `news` changes; on a busy node, the more there is to count, the more seldom."""
    this_hour = timezone.now().replace(minute=0, second=0, microsecond=0)
    key = f"activity:{version_of(this_hour)}"
    kept: Activity | None = cache.get(key)
    if kept and (
        kept.news == news or time.monotonic() - kept.counted_at < kept.calls // _CALLS_FOR_A_SECOND_OF_REST
    ):
        return kept
    counted = Activity(_count(this_hour - (HOURS - 1) * _HOUR), news, time.monotonic())
    cache.set(key, counted, 60)
    return counted


def _count(since: datetime) -> list[Hour]:
    """From three indexes alone: no invocation's row is read."""
    failed = Invocation.objects.with_errors().filter(state=State.FAILED, created_at__gte=since)
    refused = Invocation.objects.filter(answered_error=True, created_at__gte=since)
    failures, api_errors = (
        Counter((moment - since) // _HOUR for moment in rows.values_list("created_at", flat=True))
        for rows in (failed, refused)
    )
    starts = [since + number * _HOUR for number in range(HOURS)]
    return [
        Hour(
            start,
            Invocation.objects.filter(created_at__gte=start, created_at__lt=start + _HOUR).count(),
            failures[number],
            api_errors[number],
        )
        for number, start in enumerate(starts)
    ]
