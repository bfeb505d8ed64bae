"""The two ways to run. They differ in three things only: dispatch, lock and wake.

The database is the queue of record. A dispatch or a wake is a hint that carries an id, and the
sweeper makes up for any that is lost. That is also why commands need to send neither.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Protocol

from django.conf import settings

from autopilot.models import Invocation
from autopilot.runtime.call_threads import Parties, Reservation
from autopilot.runtime.embedded import Embedded


class Runtime(Protocol):
    def start(self, task: Callable[[str], None]) -> None:
        """This process now serves callers. `task` runs an invocation by its id."""

    def start_sending(self) -> None:
        """This process is a worker: it sends hints, but has no callers of its own."""

    def stop(self) -> None:
        """Start no more calls, and wait for those that run in this process."""

    def dispatch(self, invocation_id: str) -> bool:
        """Ask for the task to be run somewhere. False if the hint did not go out."""

    def has_backlog(self) -> bool:
        """Whether earlier hints are still waiting to be taken."""

    def reserve_thread(self, parties: Parties) -> Reservation | None:
        """A thread of this process, if calls run here and these parties may have another."""

    def wake(self, invocation: Invocation) -> None:
        """Tell whoever waits for it that it has finished."""

    def lock(self, name: str, *, seconds: float) -> AbstractContextManager[None]:
        """A lock across all processes, for work that takes less than `seconds`.

        Waits that long for it too, and then raises Unavailable. A Redis lock can be lost, so
        what must never happen twice needs a record in the database as well.
        """


def runtime() -> Runtime:
    return _runtime(settings.BNW_REDIS_URL)


@cache
def _runtime(redis_url: str) -> Runtime:
    if not redis_url:
        return Embedded()
    from autopilot.runtime.workers import Workers  # Celery and Redis are slow to import.

    return Workers(redis_url)
