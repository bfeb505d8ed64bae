"""Running with nothing else installed: threads, a file lock and an in-process signal."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from django.conf import settings
from filelock import FileLock, Timeout

from autopilot.errors import Invalid, Unavailable
from autopilot.home import home_path
from autopilot.models import Invocation
from autopilot.runtime.threads import pool
from autopilot.runtime.waiters import waiters


class Embedded:
    def __init__(self) -> None:
        self._task: Callable[[str], None] | None = None
        self._threads: int = settings.BNW_CALL_THREADS
        self._free = threading.Semaphore(self._threads)

    def start(self, task: Callable[[str], None]) -> None:
        self._task = task

    def start_sending(self) -> None:
        raise Invalid(
            "Workers need BNW_REDIS_URL. Without it, `bnw up` runs the calls itself.", code="bad_setting"
        )

    def stop(self) -> None:
        self._task = None
        # This also waits for a thread that is reserved for a claim in the making.
        for _ in range(self._threads):
            self._free.acquire()
        self._free.release(self._threads)

    def dispatch(self, invocation_id: str) -> bool:
        # With no thread free the hint is dropped: the sweeper repeats it, oldest invocation first.
        if (task := self._task) and (thread := self.reserve_thread()):
            thread.run(partial(task, invocation_id))
            return True
        return False

    def has_backlog(self) -> bool:
        return False

    def reserve_thread(self) -> "_Thread | None":
        if self._task is None or not self._free.acquire(blocking=False):
            return None
        return _Thread(self._free)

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


class _Thread:
    def __init__(self, free: threading.Semaphore) -> None:
        self._free, self._spent = free, False

    def run(self, work: Callable[[], None]) -> None:
        pool.start_next(partial(self._work, work))
        self._spent = True

    def release(self) -> None:
        if not self._spent:
            self._spent = True
            self._free.release()

    def _work(self, work: Callable[[], None]) -> None:
        try:
            work()
        finally:
            self._free.release()
