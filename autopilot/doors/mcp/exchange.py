"""One request to `/mcp`: whose it is, and whether the result in its answer reached the agent.

A result counts as delivered only if the agent was still listening.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from autopilot.doors.mcp.toolbox import Toolbox, toolbox_for
from autopilot.errors import Unavailable
from autopilot.invocations.delivery import note_delivery, store_deliveries
from autopilot.models import Invocation
from autopilot.people.tokens import hash_token
from autopilot.runtime.threads import in_thread
from autopilot.store import writes_in_parallel

SCOPE_KEY = "bnw.exchange"
_MAX_UNTOLD = 10_000

_in_flight: set["Exchange"] = set()
_untold: dict[str, None] = {}  # The calls whose id has not reached their agent, oldest first.


class Exchange:
    def __init__(self, authorization: str, revision: str) -> None:
        self.revision = revision  # Of MCP. They are dates, and so compare as text.
        self._authorization = authorization
        self.token_hash = hash_token(authorization)
        self.request_id: object = None
        self.traceparent: object = None
        self.call: Invocation | None = None  # The one that the answer is about.
        self.result: Invocation | None = None  # A joinable one, whose result is in the answer.
        self._toolbox: Toolbox | None = None
        self.cancelled: asyncio.Future[None] = asyncio.Future()

    def open_toolbox(self) -> Toolbox:
        """Checks the token, once. Call it on a database thread."""
        self._toolbox = self._toolbox or toolbox_for(self._authorization, self.token_hash)
        return self._toolbox

    async def confirm_token(self) -> None:
        """No answer leaves unless the token was checked for this very request. Raises Unauthenticated."""
        if self._toolbox is None:
            await in_thread(self.open_toolbox)

    @contextmanager
    def in_flight(self) -> Iterator[None]:
        _in_flight.add(self)
        try:
            yield
        finally:
            _in_flight.discard(self)

    async def heed_cancellation(self, message: object) -> None:
        """A client that gives up may say so and still keep the connection. It will drop our answer."""
        match message:
            case {"method": "notifications/cancelled", "params": {"requestId": int(wanted) | str(wanted)}}:
                await self.confirm_token()
                for other in _in_flight:
                    if (other.token_hash, other.request_id) == (self.token_hash, wanted):
                        other.cancel()

    def cancel(self) -> None:
        if not self.cancelled.done():
            self.cancelled.set_result(None)

    def follow(self, call: Invocation, *, is_new: bool) -> None:
        self.call = call
        if is_new:
            _untold[call.id] = None
            if len(_untold) > _MAX_UNTOLD:
                del _untold[next(iter(_untold))]

    def abandons(self, call: Invocation) -> bool:
        """The agent has given up, and has no other way to learn of this call."""
        return call.id in _untold and all(
            each.cancelled.done() for each in _in_flight if each.call and each.call.id == call.id
        )

    def count_as_given(self) -> None:
        """Only once the answer has left: were it stored and the answer lost, a retry would run again."""
        if self.call and not self.cancelled.done():
            _untold.pop(self.call.id, None)
            if self.result:
                note_delivery(self.result)

    async def store_what_was_given(self) -> None:
        """At once where the agent's next call may reach another process. Otherwise the sweeper will do."""
        if self.result and writes_in_parallel():
            with suppress(Unavailable):  # The sweeper tries again.
                await in_thread(store_deliveries)
