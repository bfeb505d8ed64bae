"""One connection through httpx, on a socket that we dialled and hold to the deadline.

Each has a transport to itself. In a shared pool, one thread may close as stale the connection on which
another has just sent, and such a request cannot be repeated.
"""

import logging
import re
import socket
import ssl
import time
from collections.abc import Iterator
from typing import Any

import httpcore
import httpx
from django.conf import settings
from httpcore._utils import is_socket_readable

from autopilot.errors import Invalid, NotSent
from autopilot.net.addresses import Origin, Reach
from autopilot.net.dialling import Deadline, Dialler, Resolver, connect, connect_to_proxy, tls_context
from autopilot.net.responses import BrokenOff, Stream, no_complete_answer

# A request that crosses the server's closing of an idle connection has an unknown outcome, and cannot be
# retried. So a connection is dropped before any common server would close it (gunicorn does at 2 s).
_IDLE_SECONDS = 1.5
_MAX_ANNOUNCED_IDLE_SECONDS = 30
_ANNOUNCED_IDLE = re.compile(r"\btimeout=(\d{1,9})")
_CERTIFICATE_ALERT = re.compile("ALERT_(.*CERTIFICATE|UNKNOWN_CA)")
_FAILURES = (OSError, httpx.TransportError, httpx.InvalidURL)

logging.getLogger("httpcore").setLevel(logging.INFO)  # Below that it logs headers.


class Connection(httpcore.NetworkBackend):
    """For one thread at a time."""

    def __init__(self, origin: Origin, reach: Reach, resolver: Resolver, dialler: Dialler) -> None:
        self.origin, self.idle_until = origin, 0.0
        self.deadline, self.may_have_sent = Deadline(0), False
        self._reach, self._resolver, self._dialler = reach, resolver, dialler
        self._response: httpx.Response | None = None
        self._proxy = None if origin.is_local else settings.BNW_OUTBOUND_PROXY or None
        context = tls_context(reach.ca_pem, reach.client_pem) if origin.scheme == "https" else _NO_TLS
        limits = httpx.Limits(keepalive_expiry=None)
        self._transport = httpx.HTTPTransport(context, trust_env=False, limits=limits, proxy=self._proxy)
        self._transport._pool._network_backend = self  # httpx has no argument for it.

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        if self._proxy:
            return _Socket(connect_to_proxy(host, port, self.deadline, self._resolver, self._dialler), self)
        return _Socket(connect(self.origin, self._reach, self.deadline, self._resolver, self._dialler), self)

    def send(
        self, method: str, target: str, headers: list[tuple[bytes, bytes]], body: bytes, deadline: Deadline
    ) -> Stream:
        self.deadline, self.may_have_sent, self._response = deadline, False, None
        try:
            url = f"{self.origin}{target}"
            request = httpx.Request(method, url, headers=headers, stream=httpx.ByteStream(body))
            response = self._response = self._transport.handle_request(request)
        except Invalid as refusal:
            raise NotSent(f"{refusal.message} Nothing was sent.") from None
        except _FAILURES as error:
            # In TLS 1.3 a server's refusal of the handshake arrives only after the request has been written.
            if self.may_have_sent and not _is_about_our_certificate(error):
                raise no_complete_answer(self.origin, _cause(error)) from None
            way = " through the proxy" if self._proxy else ""
            raise NotSent(
                f"Could not connect to {self.origin}{way}: {_cause(error)}. Nothing was sent."
            ) from None
        return Stream(str(self.origin), response.status_code, dict(response.headers.items()), _raw(response))

    def rest(self) -> bool:
        """Whether it can take another request: this exchange ended cleanly, with nothing left over."""
        if self._response is None:
            return False
        self._response.close()
        inner: Any = next(iter(self._transport._pool.connections), None)
        while hasattr(inner, "_connection"):
            inner = inner._connection
        # httpcore would take bytes that came after this answer for the start of the next caller's.
        if inner is None or inner._h11_state.trailing_data[0]:
            return False
        announced = _ANNOUNCED_IDLE.search(self._response.headers.get("keep-alive", ""))
        seconds = min(int(announced[1]) - 1, _MAX_ANNOUNCED_IDLE_SECONDS) if announced else _IDLE_SECONDS
        self.idle_until = time.monotonic() + seconds
        return True

    def close(self) -> None:
        self._transport.close()


class _Socket(httpcore.NetworkStream):
    """httpx's timeouts are for each read, and would let a dripping server run for ever."""

    def __init__(self, plain: socket.socket, owner: Connection) -> None:
        self._socket, self._owner = plain, owner

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._timed().recv(max_bytes)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        unsent = memoryview(buffer)
        while unsent:
            timed = self._timed()
            # What goes in plain towards an https origin is only the CONNECT for a proxy.
            self._owner.may_have_sent = self._owner.origin.scheme == "http" or type(timed) is ssl.SSLSocket
            try:
                unsent = unsent[timed.send(unsent) :]
            except TimeoutError:
                raise
            except OSError:
                raise httpcore.WriteError from None  # It then reads on: a server may answer and hang up.

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        name = self._owner.origin.host.removesuffix(".")
        with self._socket:  # Wrapping takes the descriptor over, so this closes it only on failure.
            self._socket = ssl_context.wrap_socket(self._timed(), server_hostname=name)
        return self

    def get_extra_info(self, info: str) -> Any:
        return is_socket_readable(self._socket) if info == "is_readable" else None

    def close(self) -> None:
        self._socket.close()

    def _timed(self) -> socket.socket:
        self._socket.settimeout(self._owner.deadline.remaining())
        return self._socket


_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Spares plain http the loading of every authority.


def _raw(response: httpx.Response) -> Iterator[bytes]:
    try:
        yield from response.iter_raw()
    except _FAILURES as error:
        raise BrokenOff(_cause(error)) from None


def _is_about_our_certificate(error: Exception) -> bool:
    return isinstance(error, ssl.SSLError) and bool(_CERTIFICATE_ALERT.search(str(error)))


def _cause(error: Exception) -> str:
    match error:
        case TimeoutError():
            return "the time ran out"
        case socket.gaierror():
            return "its name does not resolve"
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message})"
        case ssl.SSLError() if _is_about_our_certificate(error):
            return "it wants a client certificate that it trusts (see --client-cert-env)"
        case ssl.SSLError():
            return "TLS failed"
        case OSError(strerror=str(reason)):
            return reason.lower()
        case httpx.ProxyError():
            return f"the proxy answered {str(error)[:3]}"
        case httpx.InvalidURL():
            return "the address is malformed, or over 64 KiB long"
    return "the connection closed early, or what came was not HTTP"
