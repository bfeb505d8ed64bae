"""The threads that make calls in one process, shared out among services and requesters.

A service may hold about twice as many as are still free, and a requester four times as many. So an API that
hangs gets two thirds of them at most, and leaves some even for the agent that keeps calling it.
"""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from autopilot.errors import Unavailable
from autopilot.models import Invocation, WaitingFor
from autopilot.queries import compiled
from autopilot.runtime.threads import pool
from autopilot.store import database_errors

Parties = tuple[int | None, str]  # The ids of a call's service and of its requester.

_parties_of = compiled(
    lambda key: Invocation.objects.filter(id=key, waiting_for=WaitingFor.SLOT).values_list(
        "capability__service", "requester"
    )
)


class CallThreads:
    def __init__(self, task: Callable[[str], None], size: int) -> None:
        """`task` runs an invocation by its id."""
        self._task, self._free, self._size, self._is_open = task, size, size, True
        self._held: Counter[object] = Counter()
        self._waiting: dict[Parties, dict[str, None]] = {}  # Those served longest ago come first.
        self._changed = threading.Condition()

    def offer(self, invocation_id: str) -> None:
        """Run it now, or when its turn comes."""
        found = []
        with suppress(Unavailable), database_errors():  # The sweeper offers it again.
            found = _parties_of(invocation_id)
        for parties in found:
            with self._changed:
                if not (thread := self.reserve(parties)):
                    self._waiting.setdefault(parties, {})[invocation_id] = None
                    return
            thread.run(partial(self._task, invocation_id))

    def reserve(self, parties: Parties) -> "Reservation | None":
        with self._changed:
            if not self._has_room_for(parties):
                return None
            self._free -= 1
            self._held.update(parties)
        return Reservation(partial(self._release, parties))

    def close(self) -> None:
        """Start no more calls. Those that wait are still in the database."""
        self._is_open = False

    def stop(self) -> None:
        """Also waits for a thread that is reserved for a claim in the making."""
        self.close()
        with self._changed:
            self._changed.wait_for(lambda: self._free == self._size)

    def _has_room_for(self, parties: Parties) -> bool:
        return self._is_open and self._load_of(parties) <= self._free - 1

    def _load_of(self, parties: Parties) -> float:
        service, requester = parties
        return max(self._held[service] / 2, self._held[requester] / 4)

    def _release(self, parties: Parties) -> None:
        with self._changed:
            self._free += 1
            self._held -= Counter(parties)
            self._changed.notify_all()
            while self._waiting and (thread := self.reserve(first := min(self._waiting, key=self._load_of))):
                line = self._waiting.pop(first)
                invocation_id = next(iter(line))
                del line[invocation_id]
                if line:
                    self._waiting[first] = line
                thread.run(partial(self._task, invocation_id))


class Reservation:
    """A thread that can start on a call at once."""

    def __init__(self, release: Callable[[], None]) -> None:
        self._release, self._is_spent = release, False

    def run(self, work: Callable[[], None]) -> None:
        pool.start_next(partial(self._work, work))
        self._is_spent = True

    def release(self) -> None:
        """Give it back, unless `run` has used it."""
        if not self._is_spent:
            self._is_spent = True
            self._release()

    def _work(self, work: Callable[[], None]) -> None:
        try:
            work()
        finally:
            self._release()
