"""The threads that run calls, and database work on behalf of asynchronous doors."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

from autopilot.runtime.shares import Shares, in_company
from autopilot.store import database_errors

logger = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Work = Callable[[], object]


class _Own(threading.local):
    is_ours = False
    following: Work | None = None


class Pool:
    """Keeps work on as few threads as it can, where the standard pool takes them in turns.

    Each thread has a database connection of its own, whose caches are cold after another has written.
    The pool grows as needed, so its users limit how much they hand in at once.
    """

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[Work]] = []
        self._own = _Own()

    def start(self, work: Work) -> None:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name="pool", daemon=True).start()
        inbox.put(work)

    def start_next(self, work: Work) -> None:
        """On this very thread once its present work has returned, which must be soon. Else on another."""
        if self._own.is_ours and self._own.following is None:
            self._own.following = work
        else:
            self.start(work)

    def _serve(self, inbox: SimpleQueue[Work]) -> None:
        self._own.is_ours = True
        while True:
            work: Work | None = inbox.get()
            while work is not None:
                try:
                    work()
                except Exception:
                    logger.exception("A task failed")
                work, self._own.following = self._own.following, None
            self._idle.append(inbox)


pool = Pool()
_doors = Shares(16, each=8)
# Costly work slows every thread, so its caller's share then rests for so many times its processor time.
_COSTLY_SECONDS, _REST = 0.05, 8


async def in_thread(
    work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """For short work only: whatever waits on the network would hold up every other caller."""
    loop = asyncio.get_running_loop()
    outcome: asyncio.Future[Result] = loop.create_future()

    def settle(seconds: float, setter: Callable[[Any], None], value: object) -> None:
        if has_company and seconds > _COSTLY_SECONDS:
            loop.call_later(_REST * seconds, give_back)
        else:
            give_back()
        if not outcome.cancelled():
            setter(value)

    def guarded() -> None:
        ending: tuple[Callable[[Any], None], object]
        began = time.thread_time()
        try:
            with database_errors():
                ending = outcome.set_result, work(*args, **kwargs)
        except Exception as error:
            ending = outcome.set_exception, error
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(settle, time.thread_time() - began, *ending)

    give_back, has_company = await _doors.take(), in_company.get()
    pool.start(guarded)
    return await outcome
