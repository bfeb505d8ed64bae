"""/metrics, for Prometheus. The figures come from the database, so every process reports the whole node.

All are gauges: a count of rows is no counter, since old rows may be archived.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from django.core.cache import cache
from django.db.models import Count, F, Min, QuerySet, Sum
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.request import Request

from autopilot.doors.api.base import OwnerView
from autopilot.doors.console.health import health
from autopilot.doors.status import node_problems, tool_problems
from autopilot.invocations.outcomes import outcome_of
from autopilot.invocations.space import free_bytes
from autopilot.models import PENDING, UNFINISHED, Invocation, State
from autopilot.runtime.threads import pool
from autopilot.store import database_errors

RECENT = timedelta(minutes=5)
_MOST_COUNTED_IN_A_SCRAPE = 20_000
_RECOUNT_SECONDS = 600
_OUTCOME_FIELDS = ("state", "waiting_for", "provider_id", "answered_error", "error_code", "status")


class _NodeCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        tools = health()
        problems = Counter((each.code, each.service) for each in [*node_problems(), *tool_problems(tools)])
        yield _gauge("problems", "What `bnw node status` would report.", problems, "code", "service")
        yield _gauge("ok", "1 while there is no problem.", {(): int(not problems)})
        yield _gauge("disk_free_bytes", "Free space on the disk of the home.", {(): free_bytes()})
        stopped = sum(len(trouble.tools) for trouble in tools.troubles)
        yield _gauge("tools", "Shared tools.", {"true": tools.tools - stopped, "false": stopped}, "ready")
        yield _gauge("invocations", "Stored invocations.", _stored(), "state")
        yield from _unfinished()
        yield from _recent()


def _stored() -> dict[str, int]:
    """A long history is counted beside the scrape, which gives the last count of finished calls."""
    if not Invocation.objects.order_by("created_at")[_MOST_COUNTED_IN_A_SCRAPE:].exists():
        return _by_state(State.values)
    if cache.add("metrics:counting", True, _RECOUNT_SECONDS):
        pool.start(_count_history)
    return {**cache.get("metrics:history", {}), **_by_state(list(UNFINISHED))}


def _count_history() -> None:
    with database_errors():
        cache.set("metrics:history", _by_state(State.values), None)


def _by_state(states: list[str]) -> dict[str, int]:
    counted = Invocation.objects.filter(state__in=states).values_list("state").annotate(Count("state"))
    return dict.fromkeys(states, 0) | dict(counted)


def _unfinished() -> Iterator[Metric]:
    calls: Counter[object] = Counter()
    reasons: Counter[object] = Counter()
    oldest = now = timezone.now()
    for service, like, group in _groups(
        Invocation.objects.filter(state__in=UNFINISHED), at=Min("created_at")
    ):
        calls[service, outcome_of(like)] += group["calls"]
        if like.state in PENDING:
            reasons[like.waiting_for] += group["calls"]
            oldest = min(oldest, group["at"])
    yield _gauge("unfinished_calls", "Calls that wait or run.", calls, "service", "outcome")
    yield _gauge("pending", "Pending invocations, by what they wait for.", reasons, "waiting_for")
    age = {(): (now - oldest).total_seconds()}
    yield _gauge("oldest_pending_seconds", "The age of the oldest pending invocation.", age)


def _recent() -> Iterator[Metric]:
    calls, errors, statuses, ran = (Counter[object]() for _ in range(4))
    seconds: defaultdict[object, float] = defaultdict(float)
    recent = Invocation.objects.filter(created_at__gt=timezone.now() - RECENT)
    lengths = {"ran": Count("started_at"), "time": Sum(F("finished_at") - F("started_at"))}
    for service, like, group in _groups(recent, **lengths):
        if like.is_finished:
            calls[service, outcome_of(like)] += group["calls"]
        if like.error_code:
            errors[like.error_code] += group["calls"]
        if like.answered_error:
            statuses[str(like.status or "tool_error")] += group["calls"]
        if group["time"] is not None:
            ran[service] += group["ran"]
            seconds[service] += group["time"].total_seconds()
    yield _gauge("recent_calls", "Finished calls made in the last 5 minutes.", calls, "service", "outcome")
    yield _gauge("recent_errors", "Errors among the invocations of the last 5 minutes.", errors, "code")
    yield _gauge("recent_api_errors", "Those that the API answered with an error.", statuses, "status")
    mean = {(): sum(seconds.values()) / (ran.total() or 1)}
    yield _gauge("recent_call_seconds", "The mean length of those that ran.", mean)
    means = {service: seconds[service] / count for service, count in ran.items()}
    yield _gauge("recent_service_call_seconds", "The same mean, for each service.", means, "service")


def _groups(calls: QuerySet[Invocation], **more: Any) -> Iterator[tuple[str, Invocation, dict[str, Any]]]:
    """Calls of one service with one outcome: the service, a call like them, and their figures."""
    for group in calls.values("capability__service__name", *_OUTCOME_FIELDS).annotate(
        calls=Count("*"), **more
    ):
        like = Invocation(**{name: group[name] for name in _OUTCOME_FIELDS})
        yield group["capability__service__name"] or "", like, group


def _gauge(name: str, meaning: str, values: Mapping[Any, float], *labels: str) -> Metric:
    """A key of `values` is one label's value, or else a tuple of them."""
    family = GaugeMetricFamily(f"bnw_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric([key] if len(labels) == 1 else key, value)
    return family


_REGISTRY = CollectorRegistry()
_REGISTRY.register(_NodeCollector())
ProcessCollector(registry=_REGISTRY)


class Metrics(OwnerView):
    @extend_schema(exclude=True)
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(_REGISTRY), content_type=CONTENT_TYPE_PLAIN_0_0_4)
