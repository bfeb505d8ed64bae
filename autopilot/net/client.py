"""One request, sent at most once, under one deadline.

Errors here name the origin and nothing more of the request, and are raised without their cause, which may
quote it.
"""

import re
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

from autopilot.errors import Invalid, NotSent
from autopilot.net.addresses import Origin, Reach, check_origin, split_url
from autopilot.net.dialling import Deadline, Dialler, Resolver, system_dialler, system_resolver
from autopilot.net.headers import is_header_name
from autopilot.net.responses import Response, Stream

if TYPE_CHECKING:
    from autopilot.net.connections import Connection

Headers = Mapping[str, str] | Iterable[tuple[str, str]]

_DEFAULT_HEADERS = {"User-Agent": "bnw", "Accept": "*/*", "Accept-Encoding": "gzip"}
_FRAMING_HEADERS = frozenset({"host", "content-length", "transfer-encoding", "connection", "upgrade"})
_METHODS_WITH_BODY = frozenset({"POST", "PUT", "PATCH", "QUERY"})
_NOT_IN_A_HEADER = re.compile("[\0\n-\r\ud800-\udfff]")
_MAX_IDLE = 128


class GuardedClient:
    """The connections of one `Reach`. No redirects, retries or cookies. Thread-safe."""

    def __init__(
        self, reach: Reach, *, resolver: Resolver = system_resolver, dialler: Dialler = system_dialler
    ) -> None:
        self._reach, self._resolver, self._dialler = reach, resolver, dialler
        self._lock = threading.Lock()
        self._idle: list[Connection] = []  # Oldest first. A call never waits for one: it opens its own.
        weakref.finalize(self, _close_all, self._idle)

    @contextmanager
    def stream(
        self, method: str, url: str, *, timeout: float, headers: Headers = (), body: bytes | None = None
    ) -> Iterator[Stream]:
        deadline = Deadline(timeout)
        try:
            origin, target = split_url(url)
            fields = _fields(method, origin, headers, body)
            connection = self._take(origin) or self._open(origin)
        except Invalid as refusal:
            raise NotSent(f"{refusal.message} Nothing was sent.") from None
        try:
            yield connection.send(method, target, fields, body or b"", deadline)
        finally:
            self._put_back(connection)

    def fetch(
        self,
        method: str,
        url: str,
        *,
        timeout: float,
        headers: Headers = (),
        body: bytes | None = None,
        max_bytes: int,
    ) -> Response:
        with self.stream(method, url, timeout=timeout, headers=headers, body=body) as answer:
            return answer.read(max_bytes)

    def _open(self, origin: Origin) -> "Connection":
        from autopilot.net.connections import Connection  # httpx is slow to import, for a command.

        check_origin(origin, self._reach)
        return Connection(origin, self._reach, self._resolver, self._dialler)

    def _take(self, origin: Origin) -> "Connection | None":
        with self._lock:
            for connection in reversed(self._idle):
                if connection.origin == origin and connection.idle_until > time.monotonic():
                    self._idle.remove(connection)
                    return connection
        return None

    def _put_back(self, connection: "Connection") -> None:
        if not connection.rest():
            return connection.close()
        with self._lock:
            self._idle.append(connection)
            while self._idle and (
                len(self._idle) > _MAX_IDLE or self._idle[0].idle_until <= time.monotonic()
            ):
                self._idle.pop(0).close()
        return None


def stream(
    method: str, url: str, *, reach: Reach, timeout: float, headers: Headers = (), body: bytes | None = None
) -> AbstractContextManager[Stream]:
    """Make one attempt. Any status is an answer; otherwise raises NotSent or EffectsUnknown."""
    return _shared_client(reach).stream(method, url, timeout=timeout, headers=headers, body=body)


def fetch(
    method: str,
    url: str,
    *,
    reach: Reach,
    timeout: float,
    headers: Headers = (),
    body: bytes | None = None,
    max_bytes: int,
) -> Response:
    """Like `stream`, for an answer that is of use only when whole. Also raises BadAnswer."""
    client = _shared_client(reach)
    return client.fetch(method, url, timeout=timeout, headers=headers, body=body, max_bytes=max_bytes)


@lru_cache(maxsize=64)
def _shared_client(reach: Reach) -> GuardedClient:
    return GuardedClient(reach)


def _close_all(connections: list["Connection"]) -> None:
    for connection in connections:
        connection.close()


def _fields(method: str, origin: Origin, headers: Headers, body: bytes | None) -> list[tuple[bytes, bytes]]:
    given = list(headers.items() if isinstance(headers, Mapping) else headers)
    if any(not is_header_name(name) or _NOT_IN_A_HEADER.search(value) for name, value in given):
        raise Invalid(f"A header for {origin} holds a character that HTTP does not allow.")
    names = {name.lower() for name, _ in given}
    fields = [("Host", origin.authority)]
    fields += [(name, value) for name, value in _DEFAULT_HEADERS.items() if name.lower() not in names]
    fields += [(name, value.strip(" \t")) for name, value in given if name.lower() not in _FRAMING_HEADERS]
    if body is not None or method in _METHODS_WITH_BODY:
        fields.append(("Content-Length", str(len(body or b""))))
    return [(name.encode(), value.encode()) for name, value in fields]
