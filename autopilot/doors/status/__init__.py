"""What is wrong with the node. `bnw node status`, the dashboard and /metrics all show what is found here.

A call leaves no note for these checks, and none of them reads more as the history grows.
"""

from collections.abc import Callable, Iterable, Iterator

from django.conf import settings

from autopilot.doors.console.health import Health
from autopilot.doors.status.apis import failing_apis
from autopilot.doors.status.disk import disk_problems
from autopilot.doors.status.problem import Problem
from autopilot.doors.status.queue import starved_services
from autopilot.errors import BnwError
from autopilot.invocations.notifications import last_failure
from autopilot.models import WaitingFor
from autopilot.runtime import runtime
from autopilot.services.secrets import stored_secret_names
from autopilot.store import database_errors
from autopilot.text import plural

Check = Callable[[], Iterable[Problem]]


def node_problems() -> list[Problem]:
    """All but `tool_problems`, which the console shows with their buttons."""
    return home_problems() + found_by(_workers, starved_services, failing_apis, _notifications)


def home_problems() -> list[Problem]:
    """Those that can be found without the database."""
    return found_by(disk_problems, _secrets_file)


def tool_problems(health: Health) -> Iterator[Problem]:
    for trouble in health.troubles:
        (first, *others), why = trouble.tools, trouble.readiness
        which = f"{first} and {plural(len(others), 'other tool')}" if others else first
        code = (
            "bad_secret"
            if why.waiting_for == WaitingFor.SECRET and why.unsendable
            else f"needs_{why.waiting_for}"
        )
        yield Problem(code, f"{which} cannot run. {why.problem}", trouble.service)


def found_by(*checks: Check) -> list[Problem]:
    """What keeps a check from its work is a problem too."""
    problems: list[Problem] = []
    for check in checks:
        try:
            with database_errors():
                problems += check()
        except BnwError as error:
            problems.append(Problem(error.code, error.message))
        except OSError as error:
            problems.append(Problem("system_error", f"{error}."))
    return list(dict.fromkeys(problems))


def count_workers() -> int | None:
    """None where the node runs its calls itself."""
    if not settings.BNW_REDIS_URL:
        return None
    from autopilot.runtime.workers import Workers  # Redis is slow to import.

    workers = runtime()
    assert isinstance(workers, Workers)
    return workers.count_workers()


def _secrets_file() -> list[Problem]:
    stored_secret_names()
    return []


def _workers() -> Iterator[Problem]:
    if count_workers() == 0:
        yield Problem("no_worker", "No worker is running, so calls wait. Start one: `bnw worker`.")


def _notifications() -> Iterator[Problem]:
    if failure := last_failure():
        yield Problem(
            "webhook_failing",
            f"The notification of {failure.at:%Y-%m-%d %H:%M} UTC did not arrive. {failure.message} "
            "Mend its address, and try it: `bnw provider notify --test`.",
        )
