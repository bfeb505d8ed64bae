"""Calls that may run, and have waited too long for a slot or a thread."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Count, Min
from django.db.models.functions import Coalesce
from django.utils import timezone

from autopilot.doors.status.problem import Problem
from autopilot.invocations.line import in_line
from autopilot.models import Capability, Identity, Invocation, State
from autopilot.models.invocations import InvocationQuerySet
from autopilot.text import plural

STARVED_AFTER = timedelta(seconds=10)
_HOLDERS_NAMED = 3


def starved_services() -> Iterator[Problem]:
    line = in_line().values_list("capability__service__name", "capability")
    since = Min(Coalesce("decided_at", "created_at"))  # The wait for an approval does not count.
    waits: defaultdict[str, list[tuple[datetime, str, int]]] = defaultdict(list)
    for service, tool, oldest, calls in line.annotate(oldest=since, calls=Count("*")):
        waits[service].append((oldest, tool, calls))
    for service, its_tools in sorted(waits.items()):
        oldest, tool, _ = min(its_tools)
        if timezone.now() - oldest >= STARVED_AFTER:
            waiting = plural(sum(calls for *_, calls in its_tools), "call")
            yield Problem(
                "queue_starved",
                f"{service} has {waiting} waiting for a slot, the oldest since {oldest:%Y-%m-%d %H:%M:%S} "
                f"UTC. {_what_holds(Capability.objects.get(id=tool))}",
                service,
            )


def _what_holds(tool: Capability) -> str:
    running = Invocation.objects.incoming().filter(state=State.RUNNING)
    if running.filter(capability=tool).count() >= tool.max_concurrent:
        return (
            f"{tool} is at its limit of {plural(tool.max_concurrent, 'call')} at once, held by "
            f"{_holders(running.filter(capability=tool))}. If its API is not hanging, raise the limit: "
            f"`bnw provider policy {tool} --max-concurrent N`."
        )
    if holders := _holders(running):
        return (
            f"The call threads are held by {holders}. Lower the `--timeout` or `--max-concurrent` of those "
            "tools with `bnw provider policy`, or raise BNW_CALL_THREADS."
        )
    return "No call is running, so check that the node and its workers are."


def _holders(running: InvocationQuerySet) -> str:
    most = Counter(running.values_list("requester", "capability__service__name")).most_common(_HOLDERS_NAMED)
    return ", ".join(
        f"{plural(calls, 'call')} of {Identity.objects.get(id=requester)} to {service}"
        for (requester, service), calls in most
    )
