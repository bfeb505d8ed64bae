"""Opening a connection: resolve once, check every address, and dial one of those that were checked."""

import re
import socket
import ssl
import tempfile
import textwrap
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
_PEM_BLOCK = re.compile(r"(-----BEGIN [^-]+-----)([^-]*)(-----END [^-]+-----)")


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
def tls_context(ca_pem: str | None, client_pem: str | None = None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    if ca_pem is not None:
        try:
            context.load_verify_locations(cadata=ca_pem)
        except (ssl.SSLError, ValueError, TypeError):
            raise Invalid("The CA file holds no certificate in PEM form.") from None
        # A home device often has only its own certificate, made with little care for X.509's finer rules.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if client_pem is not None:
        with tempfile.NamedTemporaryFile("w") as file:  # `ssl` takes a key from a file only.
            print(_PEM_BLOCK.sub(_in_lines, client_pem), file=file, flush=True)
            try:
                context.load_cert_chain(file.name, password="")
            except ssl.SSLError:
                raise Invalid(
                    "The client certificate and its key must be PEM, belong together, and have no password."
                ) from None
    return context


def _in_lines(block: re.Match[str]) -> str:
    """A password field, such as the console's for a secret, takes the line breaks out of what is pasted."""
    return "\n".join(["", block[1], *textwrap.wrap("".join(block[2].split()), 64), block[3], ""])


def connect(
    origin: Origin, reach: Reach, deadline: Deadline, resolver: Resolver, dialler: Dialler
) -> socket.socket:
    if origin.literal is not None:
        addresses: Sequence[Address] = [origin.literal]
    else:
        addresses = _LOOPBACK if origin.is_local else _resolved(origin.host, deadline, resolver)
    for address in addresses:
        check_address(origin, address, reach)
    return _dial_any(addresses, origin.port, deadline, dialler)


def connect_to_proxy(
    host: str, port: int, deadline: Deadline, resolver: Resolver, dialler: Dialler
) -> socket.socket:
    """Its address is the operator's own setting, and is not judged."""
    return _dial_any(_resolved(host, deadline, resolver), port, deadline, dialler)


def _resolved(host: str, deadline: Deadline, resolver: Resolver) -> Sequence[Address]:
    # getaddrinfo has no timeout of its own. A daemon thread can be abandoned, even at exit.
    lookup: Future[Sequence[str]] = Future()

    def resolve() -> None:
        try:
            lookup.set_result(resolver(host))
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
