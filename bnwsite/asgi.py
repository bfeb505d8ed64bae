"""The ASGI application that `bnw up` serves.

Django runs as WSGI on a fixed pool of threads, which keep their database connections. Its own ASGI
handler would start a thread and a connection for each request, and hold both while a caller waits.
"""

from typing import Any, cast

from a2wsgi import WSGIMiddleware
from django.core.handlers.wsgi import WSGIHandler
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from autopilot.doors.api.long_polling import LongPolling
from autopilot.doors.downloads import Downloads
from autopilot.doors.mcp.gate import McpDoor
from bnwsite.bodies import ReadBodyFirst
from bnwsite.turns import Turns, WithinShare

WEB_THREADS = 12
_FOR_OTHER_SITES = ("/mcp", "/.well-known/oauth-")  # For MCP clients in a browser. None reads a cookie.


def build_application() -> ASGIApp:
    django = cast(ASGIApp, WSGIMiddleware(cast(Any, WSGIHandler()), workers=WEB_THREADS))
    site = Turns(ReadBodyFirst(McpDoor(Downloads(LongPolling(WithinShare(django, WEB_THREADS))))))
    shared = CORSMiddleware(
        site, ["*"], ["GET", "POST", "DELETE"], ["*"], expose_headers=["WWW-Authenticate"]
    )

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        await (shared if scope["path"].startswith(_FOR_OTHER_SITES) else site)(scope, receive, send)

    return application
