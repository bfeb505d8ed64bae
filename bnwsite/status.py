"""`bnw node status`: the facts, and for each thing that is wrong, how to mend it."""

import shutil
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version

from django.conf import settings
from django.db import connection

from autopilot.access.backend import readiness_of
from autopilot.errors import BnwError, CallFailed, Invalid, NotReady, Unavailable
from autopilot.home import home_path, node_url, running_node
from autopilot.invocations.notifications import last_failure
from autopilot.models import PENDING, Capability, Invocation, WaitingFor
from autopilot.net import Reach, fetch
from autopilot.people.node import node_keys
from autopilot.services.secrets import stored_secret_names
from autopilot.startup import open_node
from autopilot.store import database_errors, write
from autopilot.text import plural

LOW_DISK_BYTES = 100 << 20


@dataclass
class Status:
    facts: dict[str, object] = field(default_factory=dict)
    problems: list[BnwError] = field(default_factory=list)


def examine() -> Status:
    status = Status(
        {"version": version("bnw"), "home": str(home_path()), "database": connection.display_name}
    )
    opened = _passes(_database, status)
    needing_the_database = [_workers, _tools, _requests, _notifications] if opened else []
    for check in (_disk, _secrets, _process, *needing_the_database):
        _passes(check, status)
    return status


def _passes(check: Callable[[Status], None], status: Status) -> bool:
    try:
        with database_errors():
            check(status)
    except BnwError as problem:
        status.problems.append(problem)
    except OSError as error:
        status.problems.append(Unavailable(f"{error}.", code="system_error"))
    else:
        return True
    return False


def _database(status: Status) -> None:
    try:
        open_node()
        status.facts["id"] = node_keys().id
        with write():
            pass
    except Unavailable as error:
        if error.code != "database_unavailable":
            raise
        remedy = (
            "Free some disk space, end the program that holds it, or if it is damaged use `bnw node restore`."
            if connection.vendor == "sqlite"
            else "Check that PostgreSQL runs and that BNW_DATABASE_URL is right."
        )
        raise Unavailable(f"{error.message} {remedy}", code=error.code) from None


def _disk(status: Status) -> None:
    if home_path().is_dir() and (free := shutil.disk_usage(home_path()).free) < LOW_DISK_BYTES:
        raise Unavailable(
            f"Only {free >> 20} MiB are free on the disk of {home_path()}. Free some space; "
            "`bnw node retention DAYS` purges old payloads.",
            code="low_disk",
        )


def _secrets(status: Status) -> None:
    stored_secret_names()


def _process(status: Status) -> None:
    running = running_node()
    status.facts["running"] = running is not None
    if running is None:
        raise Unavailable("No node is running on this home. Start it: `bnw up`.", code="not_running")
    status.facts |= {"url": node_url(), "pid": running.pid}
    with suppress(CallFailed, Invalid):
        here = Reach(allow_private_network=True)
        fetch("GET", f"{running.url}/healthz", reach=here, timeout=5, max_bytes=1 << 16)
        return
    raise Unavailable(f"The node does not answer at {running.url}. Restart it.", code="not_answering")


def _workers(status: Status) -> None:
    status.facts["calls_run_on"] = "workers" if settings.BNW_REDIS_URL else "embedded threads"
    if not settings.BNW_REDIS_URL:
        return
    from autopilot.runtime.workers import Workers  # Redis is slow to import.

    status.facts["workers"] = workers = Workers(settings.BNW_REDIS_URL).count_workers()
    if not workers:
        raise Unavailable("No worker is running, so calls wait. Start one: `bnw worker`.", code="no_worker")


def _tools(status: Status) -> None:
    capabilities = Capability.objects.shared().for_listing()
    status.facts["tools"] = len(capabilities)
    stopped = defaultdict(list)
    for capability in capabilities:
        if not (readiness := readiness_of(capability.revision)).ready:
            stopped[readiness.waiting_for, readiness.problem].append(capability.tool)
    for (waiting_for, problem), tools in stopped.items():
        which = tools[0] if len(tools) == 1 else f"{tools[0]} and {plural(len(tools) - 1, 'other tool')}"
        status.problems.append(NotReady(f"{which} cannot run. {problem}", code=f"needs_{waiting_for}"))


def _requests(status: Status) -> None:
    pending = Invocation.objects.incoming().filter(state__in=PENDING)
    status.facts["pending"] = pending.count()
    status.facts["waiting_for_you"] = pending.filter(waiting_for=WaitingFor.PROVIDER).count()


def _notifications(status: Status) -> None:
    if failure := last_failure():
        raise Unavailable(
            f"The notification of {failure.at:%Y-%m-%d %H:%M} UTC did not arrive. {failure.message} "
            "Mend its address, and try it: `bnw provider notify --test`.",
            code="webhook_failing",
        )
