"""/metrics, for Prometheus. The figures come from the database, so every process reports the whole node."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, F, Min, Sum
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.request import Request

from autopilot.access.backend import readiness_of
from autopilot.doors.api.base import OwnerView
from autopilot.models import PENDING, Capability, Invocation, State


class _NodeCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        by_state = dict(Invocation.objects.values_list("state").annotate(Count("state")))
        yield _gauge("invocations", "Stored invocations.", "state", dict.fromkeys(State.values, 0) | by_state)

        pending = Invocation.objects.filter(state__in=PENDING)
        by_reason = dict(pending.values_list("waiting_for").annotate(Count("id")))
        yield _gauge("pending", "Pending invocations, by what they wait for.", "waiting_for", by_reason)
        oldest = pending.aggregate(at=Min("created_at"))["at"]
        age = (timezone.now() - oldest).total_seconds() if oldest else 0
        yield GaugeMetricFamily(
            "bnw_oldest_pending_seconds", "The age of the oldest pending invocation.", age
        )

        recent = Invocation.objects.filter(created_at__gt=timezone.now() - timedelta(minutes=5))
        by_error = dict(recent.exclude(error_code="").values_list("error_code").annotate(Count("id")))
        yield _gauge("recent_errors", "Errors among the invocations of the last 5 minutes.", "code", by_error)
        by_status = recent.filter(answered_error=True).values_list("status").annotate(Count("id"))
        answered = {str(status or "tool_error"): count for status, count in by_status}
        yield _gauge("recent_api_errors", "Those that the API answered with an error.", "status", answered)
        ran = recent.exclude(started_at=None).exclude(finished_at=None)
        totals = ran.aggregate(calls=Count("id"), time=Sum(F("finished_at") - F("started_at")))
        mean = totals["time"].total_seconds() / totals["calls"] if totals["calls"] else 0
        yield GaugeMetricFamily("bnw_recent_call_seconds", "The mean length of those that ran.", mean)

        ready = [readiness_of(each.revision).ready for each in Capability.objects.shared().for_listing()]
        yield _gauge("tools", "Shared tools.", "ready", {"true": sum(ready), "false": ready.count(False)})


def _gauge(name: str, meaning: str, label: str, values: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"bnw_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


_REGISTRY = CollectorRegistry()
_REGISTRY.register(_NodeCollector())
ProcessCollector(registry=_REGISTRY)


class Metrics(OwnerView):
    @extend_schema(exclude=True)
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(_REGISTRY), content_type=CONTENT_TYPE_PLAIN_0_0_4)
