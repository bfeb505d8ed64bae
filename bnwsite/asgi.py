"""The ASGI application that `bnw up` serves.

Django runs as WSGI on a fixed pool of threads, which keep their database connections. Its own ASGI
handler would start a thread and a connection for each request, and hold both while a caller waits.
"""

from typing import Any, cast

from a2wsgi import WSGIMiddleware
from django.core.handlers.wsgi import WSGIHandler
from starlette.types import ASGIApp

from autopilot.doors.api.long_polling import LongPolling
from autopilot.doors.downloads import Downloads
from autopilot.doors.mcp.gate import McpDoor
from bnwsite.bodies import ReadBodyFirst

WEB_THREADS = 12


def build_application() -> ASGIApp:
    django = cast(ASGIApp, WSGIMiddleware(cast(Any, WSGIHandler()), workers=WEB_THREADS))
    return ReadBodyFirst(McpDoor(Downloads(LongPolling(django))))
