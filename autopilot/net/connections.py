"""HTTP/1.1 connections, and the pool that keeps them open between calls."""

import re
import selectors
import socket
import threading
import time
from collections.abc import Iterator

import h11

from autopilot.net.addresses import Origin
from autopilot.net.dialling import Deadline

# A request that crosses the server's closing of an idle connection has an unknown outcome, and cannot be
# retried. So a connection is dropped before any common server would close it (gunicorn does at 2 s).
_IDLE_SECONDS = 1.5
_MAX_ANNOUNCED_IDLE_SECONDS = 30
_ANNOUNCED_IDLE = re.compile(r"\btimeout=(\d{1,9})")
_MAX_IDLE_PER_ORIGIN = 64
_MAX_HEAD_BYTES = 100 * 1024
_READ_BYTES = 64 * 1024
# select() fails on descriptors past 1023, and epoll costs a descriptor of its own.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Connection:
    def __init__(self, stream: socket.socket) -> None:
        self._stream = stream
        self._http = h11.Connection(h11.CLIENT, max_incomplete_event_size=_MAX_HEAD_BYTES)
        self.idle_until = 0.0
        self.may_have_sent = False

    def send(self, request: h11.Request, body: bytes | None, deadline: Deadline) -> None:
        events = [request, h11.Data(body or b""), h11.EndOfMessage()]
        unsent = memoryview(b"".join([self._http.send(event) or b"" for event in events]))
        while unsent:
            self._stream.settimeout(deadline.remaining())
            self.may_have_sent = True
            try:
                unsent = unsent[self._stream.send(unsent) :]
            except TimeoutError:
                raise
            except OSError:
                # A server may answer (413, say) and hang up before it has read everything.
                self._http.send_failed()
                return

    def receive_head(self, deadline: Deadline) -> h11.Response:
        while not isinstance(event := self._next_event(deadline), h11.Response):
            if not isinstance(event, h11.InformationalResponse):
                raise ConnectionResetError
        return event

    def receive_body(self, deadline: Deadline) -> Iterator[bytes]:
        while isinstance(event := self._next_event(deadline), h11.Data):
            yield bytes(event.data)

    def _next_event(self, deadline: Deadline) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._stream.settimeout(deadline.remaining())
            self._http.receive_data(self._stream.recv(_READ_BYTES))
        return event

    def rest(self, keep_alive: str) -> bool:
        """Get ready for another request, if this exchange ended cleanly with nothing left over."""
        finished = self._http.our_state is h11.DONE and self._http.their_state is h11.DONE
        if not finished or any(self._http.trailing_data):
            return False
        self._http.start_next_cycle()
        self.may_have_sent = False
        announced = _ANNOUNCED_IDLE.search(keep_alive)
        seconds = min(int(announced[1]) - 1, _MAX_ANNOUNCED_IDLE_SECONDS) if announced else _IDLE_SECONDS
        self.idle_until = time.monotonic() + seconds
        return True

    def is_usable(self) -> bool:
        """An idle connection with something to read was closed by the server, or is out of step."""
        if time.monotonic() >= self.idle_until:
            return False
        with _Selector() as selector:
            selector.register(self._stream, selectors.EVENT_READ)
            return not selector.select(0)

    def close(self) -> None:
        self._stream.close()


class Pool:
    """Idle connections by origin, newest first. A call never waits for one: it opens its own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: dict[Origin, list[Connection]] = {}
        self._next_sweep = 0.0

    def take(self, origin: Origin) -> Connection | None:
        while True:
            with self._lock:
                if not (idle := self._idle.get(origin)):
                    return None
                connection = idle.pop()
            if connection.is_usable():
                return connection
            connection.close()

    def keep(self, origin: Origin, connection: Connection) -> None:
        now = time.monotonic()
        with self._lock:
            idle = self._idle.setdefault(origin, [])
            idle.append(connection)
            if len(idle) > _MAX_IDLE_PER_ORIGIN:
                idle.pop(0).close()
            if now >= self._next_sweep:
                self._next_sweep = now + _IDLE_SECONDS
                self._close_expired(now)

    def close(self) -> None:
        with self._lock:
            self._close_expired(float("inf"))

    def _close_expired(self, now: float) -> None:
        for origin, idle in list(self._idle.items()):
            for connection in [each for each in idle if each.idle_until <= now]:
                idle.remove(connection)
                connection.close()
            if not idle:
                del self._idle[origin]
