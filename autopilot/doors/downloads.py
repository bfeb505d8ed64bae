"""Sending an answer's file without holding a thread for a slow reader.

A view answers with the headers alone, and leaves the chunks in the ASGI scope for the middleware to send.
"""

import mimetypes
import re

from django.http import HttpRequest, HttpResponseBase, JsonResponse, StreamingHttpResponse
from starlette.responses import StreamingResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from autopilot.models import Invocation
from autopilot.peers.files import file_of

_CHUNKS = "bnw.download"
_RANGE = re.compile(r"bytes=(?=.*\d)(\d{0,18})-(\d{0,18})")


def file_response(request: HttpRequest, invocation: Invocation, media_type: str = "") -> HttpResponseBase:
    file = file_of(invocation)
    tag = f'"{file.sha256 or invocation.id}"'
    asked = _range(request.headers.get("Range", ""), file.size)
    if request.headers.get("If-Range", tag) != tag:
        asked = None
    start, stop = asked or (0, file.size)
    if asked and start >= stop:
        error = {"code": "bad_range", "message": f"The file has {file.size:,} bytes."}
        return JsonResponse({"error": error}, status=416, headers={"Content-Range": f"bytes */{file.size}"})
    name = f"answer-{invocation.id[:8]}{mimetypes.guess_extension(file.media_type) or '.bin'}"
    headers = {
        # An API wrote these bytes, and a browser must not run them as a page of this node.
        "Content-Disposition": f'attachment; filename="{name}"',
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "Content-Type": media_type or file.media_type,
        "Content-Length": str(stop - start),
        "Accept-Ranges": "bytes",
        "Cache-Control": "no-store",
        "ETag": tag,
    }
    if asked:
        headers["Content-Range"] = f"bytes {start}-{stop - 1}/{file.size}"
    chunks = iter([]) if request.method == "HEAD" else file.chunks(start, stop)
    if scope := request.META.get("asgi.scope"):
        scope[_CHUNKS], chunks = chunks, iter([])
    return StreamingHttpResponse(chunks, status=206 if asked else 200, headers=headers)


def _range(header: str, size: int) -> tuple[int, int] | None:
    """None for several ranges or a malformed one: HTTP lets a server send the whole instead."""
    if not (found := _RANGE.fullmatch(header)):
        return None
    first, last = found.groups()
    if not first:
        return max(size - int(last), 0), size
    return int(first), min(int(last) + 1, size) if last else size


class Downloads:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        kept: list[Message] = []

        async def send_or_keep(message: Message) -> None:
            if _CHUNKS in scope:
                kept.append(message)
            else:
                await send(message)

        await self._app(scope, receive, send_or_keep)
        if kept:
            response = StreamingResponse(scope[_CHUNKS], kept[0]["status"])
            response.raw_headers = kept[0]["headers"]
            await response(scope, receive, send)
