"""Reading the start of a request's body on the event loop, before any thread is spent on it.

A slow or silent sender then costs a socket and nothing more. Whatever reads past this start must
first know who is sending.
"""

import asyncio
from contextlib import ExitStack

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from autopilot.runtime.shares import Shares
from autopilot.text import size_in_words

ANONYMOUS_BODY_BYTES = 256 << 10
MAX_BODY_BYTES = 96 << 20
_PATIENCE_SECONDS = 30
_SLOWEST_BYTES_PER_SECOND = 32 << 10
_UPLOADS_AT_ONCE = 4


class ReadBodyFirst:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._uploads = Shares(_UPLOADS_AT_ONCE, each=_UPLOADS_AT_ONCE // 2)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        stated = Headers(scope=scope).get("content-length")
        if stated is not None and int(stated) > MAX_BODY_BYTES:
            message = f"No request's body may be over {size_in_words(MAX_BODY_BYTES)}."
            return await _refusal(413, "too_large", message)(scope, receive, send)
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                start = await _read_start(receive)
        except TimeoutError:
            return await _refusal(408, "too_slow", "The request's body came too slowly.")(
                scope, receive, send
            )
        if start is None:
            return None
        if stated is None and start["more_body"]:
            message = f"A body over {size_in_words(ANONYMOUS_BODY_BYTES)} needs a Content-Length."
            return await _refusal(411, "length_required", message)(scope, receive, send)
        if stated is None:  # Django reads no further than the stated length.
            scope["headers"] = [*scope["headers"], (b"content-length", b"%d" % len(start["body"]))]
        if start["more_body"]:
            return await self._serve_upload(scope, start, receive, send)
        unread = [start]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)

    async def _serve_upload(self, scope: Scope, start: Message, receive: Receive, send: Send) -> None:
        """A thread waits for the rest of it, so only a few may at once, and only while it keeps coming."""
        try:
            give_back = await asyncio.wait_for(self._uploads.take(), _PATIENCE_SECONDS)
        except TimeoutError:
            return await _refusal(503, "unavailable", "Other uploads are under way. Try again.")(
                scope, receive, send
            )
        deadline, unread, turn = asyncio.get_running_loop().time() + _PATIENCE_SECONDS, [start], ExitStack()
        turn.callback(give_back)
        is_whole = False

        async def replay() -> Message:
            nonlocal deadline, is_whole
            try:
                async with asyncio.timeout_at(None if is_whole else deadline):
                    message = unread.pop() if unread else await receive()
            except TimeoutError:
                return {"type": "http.disconnect"}
            earned = len(message.get("body", b"")) / _SLOWEST_BYTES_PER_SECOND
            deadline = min(deadline + earned, asyncio.get_running_loop().time() + _PATIENCE_SECONDS)
            if is_whole := not message.get("more_body"):
                turn.close()
            return message

        with turn:
            return await self._app(scope, replay, send)


async def _read_start(receive: Receive) -> Message | None:
    """None if the sender hung up."""
    body, more = bytearray(), True
    while more and len(body) <= ANONYMOUS_BODY_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            return None
        body += message.get("body", b"")
        more = message.get("more_body", False)
    return {"type": "http.request", "body": bytes(body), "more_body": more}


def _refusal(status: int, code: str, message: str) -> JSONResponse:
    return JSONResponse({"error": {"code": code, "message": message}}, status)
