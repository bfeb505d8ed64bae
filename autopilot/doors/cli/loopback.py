"""Waiting for the browser to come back to a command: on a loopback port, or by a pasted address."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from autopilot.errors import BnwError, Invalid, Unavailable
from autopilot.services.oauth.sign_in import PENDING_SECONDS, SignedIn

_PATH = "/callback"
_STANDARD_INPUT = 0

# An address, and where to put the page for the browser that brought it, if one did.
Arrivals = queue.SimpleQueue[tuple[str, Future[tuple[int, str]] | None]]


class _Server(ThreadingHTTPServer):
    arrivals: Arrivals


class _Callback(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        if self.path.partition("?")[0] != _PATH:
            self.send_error(404)
            return
        page: Future[tuple[int, str]] = Future()
        self.server.arrivals.put((self.path, page))
        status, text = page.result()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """The request line holds the authorization code."""


@contextmanager
def listening(port: int) -> Iterator[tuple[str, Arrivals]]:
    """The redirect URI, and the addresses that arrive there or on standard input. Port 0 is any free one."""
    try:
        server = _Server(("127.0.0.1", port), _Callback)
    except (OSError, OverflowError):
        raise Unavailable(f"Cannot listen on port {port}. Free it, or choose another --port.") from None
    server.arrivals = Arrivals()
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        threading.Thread(target=_read_pasted, args=[server.arrivals], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{_PATH}", server.arrivals
        finally:
            server.shutdown()


def await_sign_in(arrivals: Arrivals, finish: Callable[[str], SignedIn]) -> SignedIn:
    deadline = time.monotonic() + PENDING_SECONDS
    while True:
        try:
            address, page = arrivals.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            raise Invalid("The browser did not come back in time.", code="sign_in_timed_out") from None
        if page is None:
            return finish(address)
        try:
            signed_in = finish(address)
        except BnwError as error:
            page.set_result((400, error.message))
            # Any web page can make a browser call this port. That must not end the real sign-in.
            if error.code != "bad_state":
                raise
        else:
            page.set_result((200, "Signed in. You can close this tab."))
            return signed_in


def _read_pasted(arrivals: Arrivals) -> None:
    # Unbuffered, because a thread that waits inside `sys.stdin` makes the interpreter abort at exit.
    with suppress(OSError), open(_STANDARD_INPUT, "rb", buffering=0, closefd=False) as stream:
        for line in stream:
            if line.strip():
                arrivals.put((line.decode(errors="replace"), None))
