"""Letting callers take turns at the doors, so that one who floods the node delays mostly itself."""

import asyncio
import math
import time
from contextlib import ExitStack

from django.utils import timezone
from starlette.types import ASGIApp, Receive, Scope, Send

from autopilot.runtime.shares import Shares, arrived_at, caller, in_company

# A request that takes longer is waiting for an API or a person, and no longer competes for the processor.
TURN_SECONDS = 0.025
COMPANY_SECONDS = 30


class Turns:
    """While a caller has had company lately, each of its requests begins when the one before has ended.

    A caller who is alone is not held back, and neither are the console and those who only fetch results.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._turns = Shares(10_000, each=1)
        self._last: object = None
        self._last_at = self._company_at = -math.inf

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        token = headers.get(b"authorization", b"").rpartition(b" ")[2]
        is_program = token or scope["path"].startswith("/peer/")
        caller.set(token or (scope.get("client") or [None])[0])
        in_company.set(bool(is_program) and scope["method"] == "POST" and self._has_company())
        if not in_company.get():
            return await self._app(scope, receive, send)
        with ExitStack() as request, ExitStack() as turn:
            turn.callback(await self._turns.take())
            request.callback(asyncio.get_running_loop().call_later(TURN_SECONDS, turn.close).cancel)
            return await self._app(scope, receive, send)

    def _has_company(self) -> bool:
        if caller.get() != self._last:
            self._last, self._company_at = caller.get(), self._last_at
        self._last_at = time.monotonic()
        return self._last_at - self._company_at < COMPANY_SECONDS


class WithinShare:
    """For an application that holds one of its `threads` for each request."""

    def __init__(self, app: ASGIApp, threads: int) -> None:
        self._app, self._threads = app, Shares(threads, each=threads // 2)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        arrived_at.set(timezone.now())
        give_back = await self._threads.take()
        try:
            await self._app(scope, receive, send)
        finally:
            give_back()
