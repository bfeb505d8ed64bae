"""Database work on behalf of asynchronous doors, on a few threads that keep their connections."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from autopilot.store import database_errors

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_pool = ThreadPoolExecutor(4, thread_name_prefix="door")


async def in_thread(
    work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """For short work only: whatever waits on the network would hold up every other caller."""

    def guarded() -> Result:
        with database_errors():
            return work(*args, **kwargs)

    return await asyncio.get_running_loop().run_in_executor(_pool, guarded)
