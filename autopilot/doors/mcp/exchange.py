"""One request to `/mcp`: whose it is, and whether the result in its answer reached the agent.

A result counts as delivered only if the agent was still listening.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from autopilot.doors.mcp.toolbox import Toolbox, toolbox_for
from autopilot.errors import Invalid, Unauthenticated, Unavailable
from autopilot.invocations.delivery import note_delivery, store_deliveries
from autopilot.models import Invocation
from autopilot.people.tokens import hash_token
from autopilot.runtime.threads import in_thread
from autopilot.schemas import read_json

SCOPE_KEY = "bnw.exchange"
_MAX_CANCELLATION_BYTES = 8192

_in_flight: set["Exchange"] = set()


class Exchange:
    def __init__(self, authorization: str) -> None:
        self._authorization = authorization
        self.token_hash = hash_token(authorization)
        self.request_id: object = None
        self.result: Invocation | None = None  # A joinable one, whose result is in the answer.
        self._toolbox: Toolbox | None = None
        self._cancelled = False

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

    async def heed_cancellation(self, body: bytes) -> None:
        """A client that gives up may say so and still keep the connection. It will drop our answer."""
        if len(body) > _MAX_CANCELLATION_BYTES or b"cancelled" not in body:
            return
        with suppress(Invalid, Unauthenticated):
            match read_json(body, what="The request"):
                case {"method": "notifications/cancelled", "params": {"requestId": request_id}}:
                    await self.confirm_token()
                    for other in _in_flight:
                        if (other.token_hash, other.request_id) == (self.token_hash, request_id):
                            other._cancelled = True

    def count_as_given(self) -> None:
        if self.result and not self._cancelled:
            note_delivery(self.result)

    async def store_what_was_given(self) -> None:
        if self.result:
            with suppress(Unavailable):  # The next call that could join tries again.
                await in_thread(store_deliveries)
