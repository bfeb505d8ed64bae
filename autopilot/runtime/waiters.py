"""The callers in this process who wait for an invocation to finish."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from autopilot.models import Invocation

# Resolves to the finished row where the waker has it at hand, and else to None: read it again.
Woken = asyncio.Future[Invocation | None]


class Waiters:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._futures: defaultdict[str, set[Woken]] = defaultdict(set)
        # A quick call can finish before its caller has begun to wait.
        self._just_finished: dict[str, None] = {}
        self._closed = False

    @contextmanager
    def watching(self, invocation_id: str) -> Iterator[Woken]:
        future: Woken = asyncio.get_running_loop().create_future()
        with self._lock:
            self._futures[invocation_id].add(future)
            if self._closed or invocation_id in self._just_finished:
                future.set_result(None)
        try:
            yield future
        finally:
            with self._lock:
                self._futures[invocation_id].discard(future)
                if not self._futures[invocation_id]:
                    del self._futures[invocation_id]

    def watched(self) -> list[str]:
        with self._lock:
            return list(self._futures)

    def wake(self, invocation_id: str, finished: Invocation | None = None) -> None:
        with self._lock:
            self._just_finished[invocation_id] = None
            if len(self._just_finished) > 1000:
                del self._just_finished[next(iter(self._just_finished))]
            futures = list(self._futures.get(invocation_id, ()))
        for future in futures:
            with suppress(RuntimeError):  # Its loop has closed.
                future.get_loop().call_soon_threadsafe(_resolve, future, finished)

    def close(self) -> None:
        """The node is stopping: let everyone go with whatever there is to tell."""
        self._closed = True
        for invocation_id in self.watched():
            self.wake(invocation_id)


def _resolve(future: Woken, finished: Invocation | None) -> None:
    if not future.done():
        future.set_result(finished)


waiters = Waiters()
