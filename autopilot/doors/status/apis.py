"""APIs that refuse their key or keep failing, judged by the last calls of each."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from heapq import nlargest
from itertools import chain, takewhile
from typing import Any, NamedTuple

from django.db.models import F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from autopilot.access.backend import readiness_of
from autopilot.doors.status.problem import Problem
from autopilot.models import AuditEntry, Capability, Invocation, Revision, State
from autopilot.models.invocations import InvocationQuerySet
from autopilot.queries import compiled
from autopilot.services.endpoint import Endpoint
from autopilot.services.secrets import how_to_set, secret_set_at

IN_A_ROW = 3
FAILURES_COUNT_FOR = timedelta(days=1)
_LAST = 10  # Calls of one service.
_LAST_OF_ALL = 200  # Failures or audit entries of the whole node.
_REFUSED = "credentials_refused"


class _Call(NamedTuple):
    at: datetime
    id: str
    service: str
    revision: str
    kind: str
    per_person: bool | None
    error_code: str
    status: int | None

    @property
    def is_refusal(self) -> bool:
        return self.error_code == _REFUSED or self.status == 403

    @property
    def failed(self) -> bool:
        return bool(self.error_code) or self.status in (403, 408, 429) or (self.status or 0) >= 500

    @property
    def may_be_personal(self) -> bool:
        """An MCP server may list a tool to some people only, and the others' calls end as unsent."""
        unsent = self.kind == "tool.mcp" and self.error_code == "not_sent"
        return bool(self.per_person) and (self.is_refusal or self.status == 429 or unsent)


def failing_apis() -> Iterator[Problem]:
    for service, calls in sorted(_last_calls().items()):
        newest_first = (each for each in sorted(calls, reverse=True)[:_LAST] if not each.may_be_personal)
        if failures := list(takewhile(lambda each: each.failed, newest_first)):
            yield from _judged(service, failures, Revision.objects.get(id=failures[0].revision))


def _judged(service: str, failures: list[_Call], revision: Revision) -> Iterator[Problem]:
    endpoint, secrets = Endpoint.of(revision), readiness_of(revision).secrets
    signs_in = bool(endpoint and endpoint.oauth)
    changes = [*map(secret_set_at, secrets), *(_sign_in_times(service) if signs_in else ())]
    failures = [each for each in failures if all(each.at > change for change in changes)]
    refusals = [each for each in failures if each.is_refusal]
    # One 401 only has a token renewed, and one 403 may be about a single thing.
    if len(refusals) >= IN_A_ROW or (not signs_in and any(each.error_code == _REFUSED for each in refusals)):
        if signs_in:
            remedy = "Check the sign-in's rights and scopes, and sign in again."
        elif secrets:
            remedy = f"If the key is no longer good, replace it. {how_to_set(secrets)}"
        else:
            remedy = "It has been given none: share it again with `--auth`."
        yield Problem("key_refused", f"{service} refuses its credential. {_last(refusals)} {remedy}", service)
    elif len(failures) >= IN_A_ROW and timezone.now() - failures[0].at < FAILURES_COUNT_FOR:
        yield Problem(
            "api_failing", f"The last {len(failures)} calls to {service} failed. {_last(failures)}", service
        )


def _last(calls: list[_Call]) -> str:
    last = calls[0]
    return (
        f"The latest, at {last.at:%Y-%m-%d %H:%M} UTC, ended with {last.status or last.error_code}: "
        f"see `bnw invoke show {last.id[:12]}`."
    )


def _sign_in_times(service: str) -> list[datetime]:
    lately = AuditEntry.objects.order_by("-id").values_list("action", "subject", "at")[:_LAST_OF_ALL]
    return [at for action, subject, at in lately if (action, subject) == ("sign-in", service)]


def _last_calls() -> dict[str, list[_Call]]:
    """An index gives the last calls of a tool. Those of a service are among its last used tools'."""
    last_start = Subquery(_ended().filter(capability=OuterRef("id")).values("started_at")[:1])
    used = Capability.objects.shared().annotate(last=last_start).values_list("last", "service", "id")
    tools: defaultdict[int, list[str]] = defaultdict(list)
    for _, service, tool in sorted((each for each in used if each[0]), reverse=True):
        tools[service].append(tool)
    # A call whose sign-in cannot be renewed fails without having started.
    failed = Invocation.objects.with_errors().filter(state=State.FAILED).order_by("-created_at")
    ids = [id for id, started_at in failed.values_list("id", "started_at")[:_LAST_OF_ALL] if not started_at]
    for its_tools in tools.values():
        ids += [id for _, id in nlargest(_LAST, chain(*map(_last_of_tool, its_tools[:_LAST])))]
    calls: defaultdict[str, list[_Call]] = defaultdict(list)
    for call in _read(ids):
        calls[call.service].append(call)
    return calls


def _ended() -> InvocationQuerySet:
    return Invocation.objects.exclude(started_at=None).exclude(state=State.RUNNING).order_by("-started_at")


@compiled
def _last_of_tool(tool: str) -> QuerySet[Any, Any]:
    return _ended().filter(capability=tool).values_list("started_at", "id")[:_LAST]


def _read(ids: list[str]) -> Iterator[_Call]:
    """Only those under their tool's present revision: a new address makes a fresh start."""
    present = Invocation.objects.filter(
        id__in=ids, revision=F("capability__revision"), capability__removed_at=None
    )
    rows = present.values_list(
        Coalesce("started_at", "finished_at"),
        "id",
        "capability__service__name",
        "revision",
        "revision__kind",
        "revision__config__connection__per_person",
        "error_code",
        "status",
    )
    return map(_Call._make, rows)
