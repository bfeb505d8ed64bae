"""Letting a caller wait for a result without holding a thread.

A view answers at once with the unfinished invocation, and leaves a note in the ASGI scope. The
middleware then keeps that answer back, waits on the event loop, and sends a fresh one instead.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from autopilot.doors.hang_ups import watching_for_hang_up
from autopilot.errors import Unavailable
from autopilot.invocations.delivery import note_delivery, store_deliveries
from autopilot.invocations.waiting import wait_for_result
from autopilot.models import Invocation
from autopilot.runtime.threads import in_thread
from autopilot.schemas import json_text

Present = Callable[[Invocation], dict[str, Any]]
_NOTE = "bnw.poll"


@dataclass(frozen=True)
class _Poll:
    invocation: Invocation
    seconds: float
    present: Present
    meanwhile: dict[str, Any]
    reader: object


def answer_when_finished(
    request: Request, invocation: Invocation, seconds: float, present: Present
) -> Response:
    if invocation.is_finished:
        return deliver(request, invocation, present(invocation))
    meanwhile = present(invocation)
    if seconds > 0 and "asgi.scope" in request.META:
        request.META["asgi.scope"][_NOTE] = _Poll(invocation, seconds, present, meanwhile, request.auth)
    return Response(meanwhile)


def deliver(request: Request, invocation: Invocation, answer: dict[str, Any]) -> Response:
    """An answer that holds a call's outcome."""
    _count_as_delivered(invocation, request.auth)
    return Response(answer)


def _count_as_delivered(invocation: Invocation, reader: object) -> None:
    if invocation.joinable and reader == invocation.requester:
        note_delivery(invocation)
        with suppress(Unavailable):  # The sweeper tries again.
            store_deliveries()


class LongPolling:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        kept: list[Message] = []

        async def send_or_keep(message: Message) -> None:
            if _NOTE in scope:
                kept.append(message)
            else:
                await send(message)

        await self._app(scope, receive, send_or_keep)
        if not kept:
            return
        answer = asyncio.create_task(_final_answer(scope[_NOTE]))
        with watching_for_hang_up(receive) as hang_up:
            await asyncio.wait([answer, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if answer.cancel():
            return
        body = answer.result()
        headers = [header for header in kept[0]["headers"] if header[0] != b"content-length"]
        await send({**kept[0], "headers": [*headers, (b"content-length", b"%d" % len(body))]})
        await send({"type": "http.response.body", "body": body})


async def _final_answer(poll: _Poll) -> bytes:
    def present(invocation: Invocation) -> bytes:
        answer = json_text(poll.present(invocation)).encode()
        _count_as_delivered(invocation, poll.reader)
        return answer

    # The call was accepted, so even with the database out of order its caller must learn the id.
    with suppress(Unavailable):
        invocation = await wait_for_result(poll.invocation, poll.seconds)
        return await in_thread(lambda: present(invocation))
    return json_text(poll.meanwhile).encode()
