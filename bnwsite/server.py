"""A running node: the web server, the background work, and stopping both in the right order."""

import asyncio
import errno
import os
import signal
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn
from django.conf import settings
from django.urls import get_resolver

from autopilot.doors.cli import progress
from autopilot.doors.mcp.tools import MAX_NATIVE_TOOLS
from autopilot.errors import Unavailable
from autopilot.invocations.running import run
from autopilot.invocations.sweeper import sweeper_chores
from autopilot.peers.courier import Courier
from autopilot.runtime import runtime
from autopilot.runtime.chores import Chore, Chores
from autopilot.runtime.waiters import waiters
from autopilot.search.catalog import Embedder
from bnwsite.asgi import build_application
from bnwsite.logs import log_each_invocation
from bnwsite.memory import settle_memory
from bnwsite.worker import WorkerChild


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
                build_application(),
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

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        log_each_invocation()
        self._worker = WorkerChild() if self._with_worker else None
        get_resolver().check()  # Imports every view now, and not during the first request.
        runtime().start(run)
        embedder = Chore("embedder", 0.5, Embedder(most_listed=MAX_NATIVE_TOOLS).catch_up)
        self._chores = Chores([*sweeper_chores(), Chore("courier", 0.2, Courier().make_round), embedder])
        await super().startup(sockets)
        settle_memory()
        self._on_ready()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit and sig == signal.SIGINT:
            os._exit(130)  # As in a crash: the next start answers the interrupted calls.
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        progress("Stopping once the running calls have finished. Ctrl-C again stops at once.")
        for server in self.servers:
            server.close()
        await asyncio.to_thread(self._finish_calls)
        await super().shutdown(sockets)

    def _finish_calls(self) -> None:
        runtime().stop()
        if self._worker:
            self._worker.stop()
        self._chores.stop()
        waiters.close()
