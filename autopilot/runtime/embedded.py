"""Running with nothing else installed: threads, a file lock and an in-process signal."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from filelock import FileLock, Timeout

from autopilot.errors import Invalid, Unavailable
from autopilot.home import home_path
from autopilot.models import Invocation
from autopilot.runtime.call_threads import CallThreads, Parties, Reservation
from autopilot.runtime.waiters import waiters


class Embedded:
    def __init__(self) -> None:
        self._threads: CallThreads | None = None

    def start(self, task: Callable[[str], None]) -> None:
        self._threads = CallThreads(task, settings.BNW_CALL_THREADS)

    def start_sending(self) -> None:
        raise Invalid(
            "Workers need BNW_REDIS_URL. Without it, `bnw up` runs the calls itself.", code="bad_setting"
        )

    def stop(self) -> None:
        if self._threads:
            self._threads.stop()

    def dispatch(self, invocation_id: str) -> bool:
        if self._threads:
            self._threads.offer(invocation_id)
        return self._threads is not None

    def has_backlog(self) -> bool:
        return False

    def reserve_thread(self, parties: Parties) -> Reservation | None:
        return self._threads.reserve(parties) if self._threads else None

    def wake(self, invocation: Invocation) -> None:
        waiters.wake(invocation.id, invocation)

    @contextmanager
    def lock(self, name: str, *, seconds: float) -> Iterator[None]:
        path = home_path(f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.lock")
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(path, timeout=seconds, poll_interval=0.01))
            except Timeout:
                raise Unavailable(f"Another process has held the lock {name} for too long.") from None
            yield
