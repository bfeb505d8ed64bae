"""Opening a connection: resolve once, check every address, and dial one of those that were checked."""

import socket
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import lru_cache
from ipaddress import ip_address

import certifi

from autopilot.errors import Invalid
from autopilot.net.addresses import Address, Origin, Reach, check_address

Resolver = Callable[[str], Sequence[str]]
Dialler = Callable[[str, int, float], socket.socket]

_LOOPBACK = (ip_address("127.0.0.1"), ip_address("::1"))
_SECONDS_BEFORE_NEXT_ADDRESS = 3.0


class Deadline:
    """One limit for a whole exchange: a limit for each read would let a dripping server run for ever."""

    def __init__(self, seconds: float) -> None:
        self._at = time.monotonic() + seconds

    def remaining(self) -> float:
        seconds = self._at - time.monotonic()
        if seconds <= 0:
            raise TimeoutError
        return seconds


def system_resolver(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def system_dialler(address: str, port: int, timeout: float) -> socket.socket:
    connection = socket.create_connection((address, port), timeout)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


@lru_cache(maxsize=64)
def tls_context(ca_pem: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    context.set_alpn_protocols(["http/1.1"])
    if ca_pem is not None:
        try:
            context.load_verify_locations(cadata=ca_pem)
        except (ssl.SSLError, ValueError, TypeError):
            raise Invalid("The CA file holds no certificate in PEM form.") from None
        # A home device often has only its own certificate, made with little care for X.509's finer rules.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def connect(
    origin: Origin, reach: Reach, deadline: Deadline, resolver: Resolver, dialler: Dialler
) -> socket.socket:
    addresses = _addresses(origin, deadline, resolver)
    for address in addresses:
        check_address(origin, address, reach)
    context = tls_context(reach.ca_pem) if origin.scheme == "https" else None
    plain = _dial_any(addresses, origin.port, deadline, dialler)
    if context is None:
        return plain
    with plain:  # Wrapping takes the descriptor over, so this closes it only on failure.
        plain.settimeout(deadline.remaining())
        return context.wrap_socket(plain, server_hostname=origin.host.removesuffix("."))


def _addresses(origin: Origin, deadline: Deadline, resolver: Resolver) -> Sequence[Address]:
    if origin.literal is not None:
        return [origin.literal]
    if origin.is_local:
        return _LOOPBACK
    # getaddrinfo has no timeout of its own. A daemon thread can be abandoned, even at exit.
    lookup: Future[Sequence[str]] = Future()

    def resolve() -> None:
        try:
            lookup.set_result(resolver(origin.host))
        except Exception as error:
            lookup.set_exception(error)

    threading.Thread(target=resolve, name="bnw-dns", daemon=True).start()
    found = lookup.result(deadline.remaining())
    if not found:
        raise socket.gaierror
    return [ip_address(address) for address in dict.fromkeys(found)]


def _dial_any(addresses: Sequence[Address], port: int, deadline: Deadline, dialler: Dialler) -> socket.socket:
    failures: list[OSError] = []
    for address in addresses:
        seconds = deadline.remaining()
        if address != addresses[-1]:
            seconds = min(seconds / 2, _SECONDS_BEFORE_NEXT_ADDRESS)
        try:
            return dialler(str(address), port, seconds)
        except OSError as error:
            failures.append(error)
    raise failures[0]
