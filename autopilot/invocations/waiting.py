"""Waiting for a result inside the node, without holding a thread."""

import asyncio

from autopilot.invocations.reading import reload
from autopilot.models import Invocation
from autopilot.runtime.threads import in_thread
from autopilot.runtime.waiters import waiters

MAX_WAIT_SECONDS = 3600


async def wait_for_result(invocation: Invocation, seconds: float) -> Invocation:
    """The invocation once it has finished, or as it stands after `seconds`."""
    if invocation.is_finished or seconds <= 0:
        return invocation
    with waiters.watching(invocation.id) as woken:
        try:
            async with asyncio.timeout(seconds):
                finished = await woken
        except TimeoutError:
            finished = None
    return finished or await in_thread(reload, invocation)
