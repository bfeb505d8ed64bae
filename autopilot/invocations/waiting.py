"""Waiting for a result inside the node, without holding a thread."""

import asyncio
from typing import Any

from autopilot.invocations.reading import reload
from autopilot.models import Invocation
from autopilot.runtime.threads import in_thread
from autopilot.runtime.waiters import waiters

MAX_WAIT_SECONDS = 3600


async def wait_for_result(
    invocation: Invocation, seconds: float, *, unless: asyncio.Future[None] | None = None
) -> Invocation:
    """The invocation once it has finished, or as it stands after `seconds` or when `unless` is done."""
    if invocation.is_finished or seconds <= 0:
        return invocation
    with waiters.watching(invocation.id) as woken:
        ends: list[asyncio.Future[Any]] = [woken, unless] if unless else [woken]
        await asyncio.wait(ends, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finished = woken.result() if woken.done() else None
    return finished or await in_thread(reload, invocation)
