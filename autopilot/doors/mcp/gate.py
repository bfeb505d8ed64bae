"""`/mcp` as an ASGI app: who may come in, before the SDK sees a request."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from importlib import import_module

from ada_url import URL
from django.conf import settings
from django.http.request import split_domain_port, validate_host
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from autopilot.access.contract import MAX_INPUT_BYTES
from autopilot.doors.hang_ups import watching_for_hang_up
from autopilot.doors.mcp.exchange import SCOPE_KEY, Exchange
from autopilot.doors.mcp.progress import progress_for
from autopilot.doors.mcp.shortcut import plain_call
from autopilot.doors.mcp.toolbox import was_accepted
from autopilot.errors import BnwError, Forbidden, TooLarge, Unauthenticated
from autopilot.runtime.threads import in_thread
from autopilot.schemas import json_text, load_exact
from autopilot.text import size_in_words

PATHS = ("/mcp", "/mcp/")
MAX_REQUEST_BYTES = 2 * MAX_INPUT_BYTES  # Spacing and escapes make a body longer than its input.
MAX_BATCH = 32
_WITH_BATCHES = "2025-03-26"  # The one revision that has them, and the last that names itself in no header.
_CANCELS_BY_CLOSING = "2026-07-28"  # Before it, a lost connection is expressly no cancellation.
_REFUSED = -32000  # JSON-RPC leaves this code to the server.


class McpDoor:
    """Answers `/mcp`, and hands every other path to `app`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._sdk: ASGIApp | None = None
        self._loading = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] not in PATHS:
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        exchange = scope[SCOPE_KEY] = _exchange_for(request)

        try:
            await _check_names(request.headers, exchange)
            # A token that worked before is checked later, in the same thread hop as the work it asks for.
            if not was_accepted(exchange.token_hash):
                await in_thread(exchange.open_toolbox)
            body = await _body_of(request)
            message = _parsed(body)
            with watching_for_hang_up(receive) as hang_up:
                if isinstance(message, list) and message and exchange.revision == _WITH_BATCHES:
                    return await self._answer_batch(request, message, hang_up, send)
                if exchange.revision >= _CANCELS_BY_CLOSING:
                    hang_up.add_done_callback(lambda _: None if hang_up.cancelled() else exchange.cancel())
                progress = progress_for(request, message, send)
                with exchange.in_flight():
                    answering: Awaitable[list[Message]] = self._answer(request, body, message, exchange)
                    if progress:
                        answering = asyncio.ensure_future(answering)
                        await progress.report_until(answering, exchange)
                    answer = await answering
                    await exchange.confirm_token()
                is_listening = not hang_up.done()
        except ClientDisconnect:
            return None
        except BnwError as error:
            return await _refusal(error, request)(scope, receive, send)
        if progress and progress.has_begun:
            await progress.send_event(_content_of(answer), is_last=True)
        else:
            for part in answer:
                await send(part)
        if is_listening:
            exchange.count_as_given()
        return await exchange.store_what_was_given()

    async def _answer_batch(
        self, request: Request, messages: list[object], hang_up: asyncio.Task[None], send: Send
    ) -> None:
        if len(messages) > MAX_BATCH:
            raise TooLarge(f"A batch can hold up to {MAX_BATCH} messages.")
        exchanges = [_exchange_for(request) for _ in messages]

        async def answer_one(message: object, exchange: Exchange) -> bytes:
            await exchange.confirm_token()
            own = Request({**request.scope, SCOPE_KEY: exchange})
            with exchange.in_flight():
                return _content_of(await self._answer(own, json_text(message).encode(), message, exchange))

        answers = b",".join(filter(None, await asyncio.gather(*map(answer_one, messages, exchanges))))
        response = (
            Response(b"[%b]" % answers, media_type="application/json") if answers else Response(None, 202)
        )
        given = [] if hang_up.done() else exchanges
        await response(request.scope, request.receive, send)
        for each in given:
            each.count_as_given()
        for each in given:
            await each.store_what_was_given()

    async def _answer(
        self, request: Request, body: bytes, message: object, exchange: Exchange
    ) -> list[Message]:
        app: ASGIApp
        exchange.request_id = message.get("id") if isinstance(message, dict) else None
        match message:
            case {"params": {"_meta": {"traceparent": traceparent}}}:
                exchange.traceparent = traceparent
            case _:
                exchange.traceparent = request.headers.get("traceparent")
        if call := plain_call(request, message):
            app = await call.answer(exchange)
        else:
            await exchange.heed_cancellation(message)
            app = self._sdk or await self._load_sdk()
        unread: list[Message] = [{"type": "http.request", "body": body}]
        answer: list[Message] = []

        async def receive() -> Message:
            return unread.pop() if unread else await asyncio.Future[Message]()

        async def keep(message: Message) -> None:
            answer.append(message)

        await app(request.scope, receive, keep)
        return answer

    async def _load_sdk(self) -> ASGIApp:
        """At an agent's first request and off the loop, so that the start and other callers never wait."""
        async with self._loading:
            if self._sdk is None:
                protocol = await asyncio.to_thread(import_module, "autopilot.doors.mcp.protocol")
                self._sdk = await protocol.start(MAX_REQUEST_BYTES)
            return self._sdk


def _exchange_for(request: Request) -> Exchange:
    headers = request.headers
    return Exchange(headers.get("authorization", ""), headers.get("mcp-protocol-version", _WITH_BATCHES))


def _parsed(body: bytes) -> object:
    with suppress(ValueError, RecursionError):  # The SDK says what is wrong with it.
        return load_exact(body.decode())
    return None


def _content_of(answer: list[Message]) -> bytes:
    return b"".join(part.get("body", b"") for part in answer)


async def _check_names(headers: Headers, exchange: Exchange) -> None:
    """Against DNS rebinding: a web page that points its own name at this node's address."""
    if not _is_ours(headers.get("host", "")):
        raise Forbidden(
            "This node does not answer to that host name. Its owner can set BNW_PUBLIC_URL.", code="bad_host"
        )
    origin = headers.get("origin")
    if origin is None or _is_ours(origin.partition("://")[2]):
        return
    # A client in a browser must get its challenge, and may then call from the site that was given consent.
    toolbox = await in_thread(exchange.open_toolbox)
    if not (toolbox.redirect_uri and origin != "null" and origin == URL(toolbox.redirect_uri).origin):
        raise Forbidden("Pages of other sites may not call this node.", code="bad_origin")


def _is_ours(authority: str) -> bool:
    host, _ = split_domain_port(authority)
    return bool(host) and validate_host(host, settings.ALLOWED_HOSTS)


async def _body_of(request: Request) -> bytes:
    # The site refuses a body of unstated length, unless it is small.
    if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        raise TooLarge(f"A request to /mcp can be up to {size_in_words(MAX_REQUEST_BYTES)}.")
    return await request.body()


def _challenge(request: Request) -> str:
    """Tells a client where to learn how to sign in. Its `Host` has been checked."""
    base = settings.BNW_PUBLIC_URL or f"http://{request.headers['host']}"
    challenge = f'Bearer realm="bnw", resource_metadata="{base}/.well-known/oauth-protected-resource/mcp"'
    return challenge + (', error="invalid_token"' if "authorization" in request.headers else "")


def _refusal(error: BnwError, request: Request) -> JSONResponse:
    headers = {"WWW-Authenticate": _challenge(request)} if isinstance(error, Unauthenticated) else None
    details = {"code": _REFUSED, "message": error.message, "data": {"code": error.code}}
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": details}, error.http_status, headers)
