"""One request, sent at most once, under one deadline.

This speaks h11 directly, because httpx's pool cannot say whether a byte was written, looks at every
connection for every request, and logs URLs and headers. Errors here name the origin and nothing more of
the request, and are raised without their cause, which may quote it.
"""

import socket
import ssl
import weakref
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import h11

from autopilot.errors import BadAnswer, EffectsUnknown, Invalid, NotSent
from autopilot.net.addresses import Origin, Reach, check_origin, split_url
from autopilot.net.connections import Connection, Pool
from autopilot.net.dialling import Deadline, Dialler, Resolver, connect, system_dialler, system_resolver

Headers = Mapping[str, str] | Iterable[tuple[str, str]]

_DEFAULT_HEADERS = {"User-Agent": "bnw", "Accept": "*/*", "Accept-Encoding": "gzip"}
_FRAMING_HEADERS = frozenset({"host", "content-length", "transfer-encoding", "connection", "upgrade"})
_METHODS_WITH_BODY = frozenset({"POST", "PUT", "PATCH", "QUERY"})
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


@dataclass(frozen=True)
class Response:
    """Header names are in lower case, and repeated ones joined by commas. The body is decompressed."""

    status: int
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)


class GuardedClient:
    """The connections of one `Reach`. No redirects, retries, cookies or proxies. Thread-safe."""

    def __init__(
        self, reach: Reach, *, resolver: Resolver = system_resolver, dialler: Dialler = system_dialler
    ) -> None:
        self._reach = reach
        self._resolver = resolver
        self._dialler = dialler
        self._pool = Pool()
        weakref.finalize(self, self._pool.close)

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
        deadline = Deadline(timeout)
        try:
            origin, target = split_url(url)
            request = _request(method, origin, target, headers, body)
            connection = self._pool.take(origin) or self._open(origin, deadline)
        except Invalid as refusal:
            raise NotSent(f"{refusal.message} Nothing was sent.") from None
        try:
            answer = _exchange(connection, origin, request, body, deadline, max_bytes)
        except BaseException:
            connection.close()
            raise
        if connection.rest(answer.headers.get("keep-alive", "")):
            self._pool.keep(origin, connection)
        else:
            connection.close()
        return answer

    def _open(self, origin: Origin, deadline: Deadline) -> Connection:
        check_origin(origin, self._reach)
        try:
            return Connection(connect(origin, self._reach, deadline, self._resolver, self._dialler))
        except OSError as error:
            raise NotSent(f"Could not connect to {origin}: {_cause(error)}. Nothing was sent.") from None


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
    """Make one attempt. Any status is an answer; otherwise raises NotSent, EffectsUnknown or BadAnswer."""
    client = _shared_client(reach)
    return client.fetch(method, url, timeout=timeout, headers=headers, body=body, max_bytes=max_bytes)


@lru_cache(maxsize=64)
def _shared_client(reach: Reach) -> GuardedClient:
    return GuardedClient(reach)


def _request(method: str, origin: Origin, target: str, headers: Headers, body: bytes | None) -> h11.Request:
    given = list(headers.items() if isinstance(headers, Mapping) else headers)
    names = {name.lower() for name, _ in given}
    fields = [("Host", origin.authority)]
    fields += [(name, value) for name, value in _DEFAULT_HEADERS.items() if name.lower() not in names]
    fields += [(name, value.strip(" \t")) for name, value in given if name.lower() not in _FRAMING_HEADERS]
    if body is not None or method in _METHODS_WITH_BODY:
        fields.append(("Content-Length", str(len(body or b""))))
    try:
        encoded = [(name.encode(), value.encode()) for name, value in fields]
        return h11.Request(method=method, target=target, headers=encoded)
    except (h11.LocalProtocolError, UnicodeError):
        raise Invalid(f"A header for {origin} holds a character that HTTP does not allow.") from None


def _exchange(
    connection: Connection,
    origin: Origin,
    request: h11.Request,
    body: bytes | None,
    deadline: Deadline,
    max_bytes: int,
) -> Response:
    try:
        connection.send(request, body, deadline)
        head = connection.receive_head(deadline)
        headers = _header_fields(head)
        chunks = _capped(connection.receive_body(deadline), max_bytes)
        content = _decompress(b"".join(chunks), headers.pop("content-encoding", ""), max_bytes)
    except (OSError, h11.ProtocolError) as error:
        if not connection.may_have_sent:
            raise NotSent(f"Could not call {origin}: {_cause(error)}. Nothing was sent.") from None
        raise EffectsUnknown(
            f"No complete answer came from {origin}: {_cause(error)}. The request may have taken effect."
        ) from None
    except BadAnswer as error:
        raise BadAnswer(f"{origin} answered {head.status_code}, but {error.message}.") from None
    return Response(head.status_code, headers, content)


def _header_fields(head: h11.Response) -> dict[str, str]:
    fields: dict[str, str] = {}
    for raw_name, raw_value in head.headers.raw_items():
        name, value = raw_name.decode().lower(), raw_value.decode(errors="replace")
        fields[name] = f"{fields[name]}, {value}" if name in fields else value
    return fields


def _capped(chunks: Iterable[bytes], max_bytes: int) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > max_bytes:
            raise BadAnswer(f"the answer is over the limit of {max_bytes:,} bytes")
        yield chunk


def _decompress(content: bytes, encoding: str, max_bytes: int) -> bytes:
    # Servers put "identity", "none" or even a charset here. What is truly compressed otherwise is binary.
    if encoding.lower() not in ("gzip", "x-gzip", "deflate"):
        return content
    return b"".join(_capped(_inflate(content, max_bytes + 1), max_bytes))


def _inflate(content: bytes, step: int) -> Iterator[bytes]:
    if not content:
        return
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        yield inflater.decompress(content, step)
    except zlib.error:
        raise BadAnswer("its compressed body is damaged") from None
    if not inflater.eof or inflater.unused_data.strip(b"\0"):
        raise BadAnswer("its compressed body is not one whole stream")


def _cause(error: Exception) -> str:
    match error:
        case TimeoutError():
            return "the time ran out"
        case socket.gaierror():
            return "its name does not resolve"
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message})"
        case ssl.SSLError():
            return "TLS failed"
        case OSError(strerror=str(reason)):
            return reason.lower()
    return "the connection closed early, or what came was not HTTP"
