"""A running node: the web server, the background work, and stopping both in the right order."""

import errno
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

import uvicorn
from django.conf import settings
from django.urls import get_resolver
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from autopilot.doors.cli import progress
from autopilot.doors.mcp.tools import MAX_NATIVE_TOOLS
from autopilot.doors.status.disk import note_free_space
from autopilot.errors import Unavailable
from autopilot.invocations.delivery import store_deliveries
from autopilot.invocations.running import run
from autopilot.invocations.sweeper import sweeper_chores
from autopilot.models import Invocation, State
from autopilot.peers.courier import Courier
from autopilot.runtime import runtime
from autopilot.runtime.chores import Chore, Chores
from autopilot.runtime.threads import in_thread
from autopilot.runtime.waiters import waiters
from autopilot.search.catalog import Embedder
from autopilot.store import database_errors
from bnwsite.asgi import build_application
from bnwsite.logs import log_each_invocation
from bnwsite.memory import settle_memory
from bnwsite.worker import WorkerChild

GRACE_SECONDS = 3  # For a load balancer to notice, and for those who poll to fetch the last result.
_PROBES = ("/healthz", "/metrics")


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise Unavailable(
                f"Port {port} is taken on {host}. Choose another with --port.", code="port_taken"
            ) from None
        raise Unavailable(f"Cannot listen on {host}, port {port}: {error}.", code="cannot_listen") from None


def local_url(listener: socket.socket) -> str:
    """Where this machine reaches the node."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class NodeServer(uvicorn.Server):
    def __init__(self, *, with_worker: bool, on_ready: Callable[[], None]) -> None:
        super().__init__(
            uvicorn.Config(
                self._answer,
                interface="asgi3",
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,  # Sign-in links and OAuth codes travel in URLs.
                server_header=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=5,
            )
        )
        self._with_worker = with_worker and bool(settings.BNW_REDIS_URL)
        self._on_ready = on_ready
        self._site = build_application()
        self._stop_signal: int | None = None
        self._signalled = threading.Event()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in _PROBES:
            # A probe uses any name. A page that rebinds its own to us gains nothing: /metrics takes a token.
            others = [header for header in scope["headers"] if header[0] != b"host"]
            scope["headers"] = [*others, (b"host", b"localhost")]
            if self._stop_signal and scope["path"] == "/healthz":
                error = Unavailable("The node is stopping.", code="stopping")
                return await JSONResponse({"error": error.as_json()}, error.http_status)(scope, receive, send)
        return await self._site(scope, receive, send)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        log_each_invocation()
        self._worker = WorkerChild() if self._with_worker else None
        get_resolver().check()  # Imports every view now, and not during the first request.
        runtime().start(run)
        embedder = Chore("embedder", 0.5, Embedder(most_listed=MAX_NATIVE_TOOLS).catch_up)
        courier, disk = Chore("courier", 0.2, Courier().make_round), Chore("disk", 5, note_free_space)
        self._chores = Chores([*sweeper_chores(), courier, embedder, disk])
        await super().startup(sockets)
        threading.Thread(target=self._drain, name="drain", daemon=True).start()
        settle_memory()
        self._on_ready()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if not self._stop_signal:
            self._stop_signal = sig
            self._signalled.set()
        elif sig == signal.SIGINT:
            os._exit(130)  # As in a crash: the next start answers the interrupted calls.

    def _drain(self) -> None:
        """The port stays open throughout. A new call is stored, and waits for another process."""
        self._signalled.wait()
        try:
            had_calls = self._finish_calls()
            if had_calls or self._stop_signal == signal.SIGTERM:
                time.sleep(GRACE_SECONDS)
        finally:
            self._chores.stop()
            waiters.close()
            self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        with suppress(Unavailable):
            await in_thread(store_deliveries)

    def _finish_calls(self) -> bool:
        with suppress(OSError):  # A terminal that has gone must not cut the calls short.
            progress("Stopping once the running calls have finished. Ctrl-C again stops at once.")
        running = _running()
        runtime().stop()
        if self._worker:
            self._worker.stop()
        running |= _running()
        # Those on other workers, whose callers may be waiting here. Later ones could go on for ever.
        while running & _running():
            time.sleep(0.2)
        return bool(running)


def _running() -> set[str]:
    with suppress(Unavailable), database_errors():
        return set(Invocation.objects.incoming().filter(state=State.RUNNING).values_list("id", flat=True))
    return set()
