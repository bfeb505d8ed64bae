"""Keeping one caller of the doors from taking all of something."""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime
from weakref import WeakValueDictionary

# Tells callers apart before anything is known about them: their token, or else their address.
caller: ContextVar[object] = ContextVar("caller", default=None)
in_company = ContextVar("in_company", default=False)  # Whether others have been calling lately.
# When the request and its body had come, since it may then have waited for its share of the threads.
arrived_at: ContextVar[datetime | None] = ContextVar("arrived_at", default=None)


class Shares:
    """`total` at once, and `each` for one caller, or a third of that while it has company."""

    def __init__(self, total: int, *, each: int) -> None:
        self._all, self._each = asyncio.Semaphore(total), each
        self._own: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()

    async def take(self) -> Callable[[], None]:
        """Returns what gives it back."""
        most = max(1, self._each // 3) if in_company.get() else self._each
        own = self._own.setdefault((caller.get(), most), asyncio.Semaphore(most))
        await own.acquire()
        try:
            await self._all.acquire()
        except BaseException:
            own.release()
            raise

        def give_back() -> None:
            self._all.release()
            own.release()

        return give_back
