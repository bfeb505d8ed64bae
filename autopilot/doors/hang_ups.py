"""Noticing that a caller has closed its connection."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.types import Receive


@contextmanager
def watching_for_hang_up(receive: Receive) -> Iterator[asyncio.Task[None]]:
    """For a request whose body has been read. The task is done once the caller has gone."""

    async def until_disconnect() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    hang_up = asyncio.create_task(until_disconnect())
    try:
        yield hang_up
    finally:
        hang_up.cancel()
