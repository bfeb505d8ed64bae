"""`bnw node status`: the facts, the node's problems, and those that only a command can find."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from django.conf import settings
from django.db import connection

from autopilot.backends.outputs import parsed
from autopilot.doors.console.health import survey
from autopilot.doors.status import count_workers, found_by, home_problems, node_problems, tool_problems
from autopilot.doors.status.problem import Problem
from autopilot.errors import CallFailed, Invalid, Unavailable
from autopilot.home import home_path, node_url, running_node
from autopilot.models import PENDING, Invocation, WaitingFor
from autopilot.net import Reach, fetch
from autopilot.people.node import node_keys
from autopilot.startup import open_node
from autopilot.store import database_errors, write

Facts = dict[str, object]


@dataclass(frozen=True)
class Status:
    facts: Facts
    problems: list[Problem]


def examine() -> Status:
    facts: Facts = {"version": version("bnw"), "home": str(home_path()), "database": connection.display_name}
    unusable = found_by(partial(_database, facts))
    stopped = found_by(partial(_process, facts))
    others = home_problems() if unusable else node_problems() + found_by(partial(_tools_and_calls, facts))
    return Status(facts, [*unusable, *stopped, *others])


def _database(facts: Facts) -> Iterator[Problem]:
    try:
        with database_errors():
            open_node()
            facts["id"] = node_keys().id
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
        yield Problem(error.code, f"{error.message} {remedy}")


def _process(facts: Facts) -> Iterator[Problem]:
    running = running_node()
    facts["running"] = running is not None
    if running is None:
        yield Problem("not_running", "No node is running on this home. Start it: `bnw up`.")
        return
    facts |= {"url": node_url(), "pid": running.pid}
    try:
        here = Reach(allow_private_network=True)
        answer = fetch("GET", f"{running.url}/healthz", reach=here, timeout=5, max_bytes=1 << 16)
    except (CallFailed, Invalid):
        yield Problem("not_answering", f"The node does not answer at {running.url}. Restart it.")
        return
    match parsed(answer.body):
        case {"error": {"code": "stopping"}}:
            yield Problem("stopping", "The node is stopping, once its running calls have finished.")


def _tools_and_calls(facts: Facts) -> Iterator[Problem]:
    facts["calls_run_on"] = "workers" if settings.BNW_REDIS_URL else "embedded threads"
    with suppress(Unavailable):  # That is among the node's problems.
        if (workers := count_workers()) is not None:
            facts["workers"] = workers
    health, pending = survey(), Invocation.objects.incoming().filter(state__in=PENDING)
    facts["tools"] = health.tools
    facts["pending"] = pending.count()
    facts["waiting_for_you"] = pending.filter(waiting_for=WaitingFor.PROVIDER).count()
    return tool_problems(health)
