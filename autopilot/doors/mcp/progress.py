"""Telling a client that its call still waits, which turns the answer into a stream of events."""

import asyncio
import time
from typing import Any

from starlette.requests import Request
from starlette.types import Send

from autopilot.doors.mcp.exchange import Exchange
from autopilot.schemas import json_text

_EVENTS = "text/event-stream"
_FIRST_SECONDS, _LATER_SECONDS = 0.5, 5


class Progress:
    def __init__(self, token: int | str, send: Send) -> None:
        self._token, self._send = token, send
        self.has_begun = False

    async def report_until(self, answer: asyncio.Future[Any], exchange: Exchange) -> None:
        """Only of a call that was accepted, so a refusal keeps its HTTP status."""
        started = time.monotonic()
        while not (
            await asyncio.wait([answer], timeout=_LATER_SECONDS if self.has_begun else _FIRST_SECONDS)
        )[0]:
            if exchange.call and not exchange.cancelled.done():
                params = {
                    "progressToken": self._token,
                    "progress": round(time.monotonic() - started, 1),
                    "message": "The call has not finished. It may be waiting for approval.",
                }
                notice = {"jsonrpc": "2.0", "method": "notifications/progress", "params": params}
                await self.send_event(json_text(notice).encode(), is_last=False)

    async def send_event(self, data: bytes, *, is_last: bool) -> None:
        if not self.has_begun:
            self.has_begun = True
            headers = [(b"content-type", _EVENTS.encode()), (b"x-accel-buffering", b"no")]
            await self._send({"type": "http.response.start", "status": 200, "headers": headers})
        event = b"event: message\ndata: " + data + b"\n\n"
        await self._send({"type": "http.response.body", "body": event, "more_body": not is_last})


def progress_for(request: Request, message: object, send: Send) -> Progress | None:
    headers = request.headers
    # The `bnw agent stdio` of an earlier release says that it takes events, but reads only JSON.
    if _EVENTS in headers.get("accept", "") and headers.get("user-agent") != "bnw":
        match message:
            case {"method": "tools/call", "params": {"_meta": {"progressToken": int(token) | str(token)}}}:
                return Progress(token, send)
    return None
