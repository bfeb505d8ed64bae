"""Which destinations may be reached. Nothing here opens a socket or asks DNS."""

from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import quote, urlsplit

import idna

from autopilot.errors import Invalid

Address = IPv4Address | IPv6Address
DEFAULT_PORTS = {"http": 80, "https": 443}

MAX_CA_BYTES = 64 * 1024


@dataclass(frozen=True)
class Reach:
    """What the owner allowed beyond public HTTPS and `localhost`."""

    allow_private_network: bool = False
    ca_pem: str | None = None
    client_pem: str | None = field(default=None, repr=False)  # A certificate of ours, with its key.


class Kind(Enum):
    PUBLIC = "public"
    LOOPBACK = "loopback"
    PRIVATE = "private"
    LINK_LOCAL = "link-local"
    RESERVED = "reserved"


# The first match wins. `ipaddress.is_global` is no substitute: it holds for multicast and for
# tunnels to private addresses, and differs between versions of Python.
_RANGES = [
    (ip_network(network), kind)
    for kind, networks in [
        # Clouds hand out the machine's own credentials at these, outside the link-local range.
        (Kind.RESERVED, "100.100.100.200/32 168.63.129.16/32 fd00:ec2::/32 fd20:ce::254/128"),
        (Kind.LOOPBACK, "127.0.0.0/8 ::1/128"),
        (Kind.LINK_LOCAL, "169.254.0.0/16 fe80::/10"),
        (Kind.PRIVATE, "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.168.0.0/16 198.18.0.0/15 fc00::/7"),
        (Kind.RESERVED, "0.0.0.0/8 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.51.100.0/24"),
        (Kind.RESERVED, "203.0.113.0/24 224.0.0.0/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20"),
        (Kind.PUBLIC, "0.0.0.0/0 2000::/3"),
        (Kind.RESERVED, "::/0"),
    ]
    for network in networks.split()
]
_NAT64 = ip_network("64:ff9b::/96")


def classify(address: Address) -> Kind:
    if address in _NAT64:
        # On an IPv6-only network, public IPv4 servers are reached this way. Nothing else should be.
        embedded = classify(IPv4Address(int(address) & 0xFFFFFFFF))
        return Kind.PUBLIC if embedded is Kind.PUBLIC else Kind.RESERVED
    return next(kind for network, kind in _RANGES if address in network)


@dataclass(frozen=True)
class Origin:
    scheme: str
    host: str
    port: int
    literal: Address | None

    @property
    def is_local(self) -> bool:
        if self.literal is None:
            return self.host == "localhost"
        return classify(self.literal) is Kind.LOOPBACK

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


def split_url(url: str) -> tuple[Origin, str]:
    """The origin and the request target. No error repeats the URL, whose query may hold a key."""
    try:
        parts = urlsplit(url)
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        return _parse_origin(parts.scheme, parts.netloc), quote(target, safe="%/?:@!$&'()*+,;=[]|")
    except ValueError:
        raise Invalid("The address has a malformed host or port.", code="bad_address") from None


@lru_cache(maxsize=1024)
def _parse_origin(scheme: str, netloc: str) -> Origin:
    parts = urlsplit(f"//{netloc}")
    if scheme not in DEFAULT_PORTS or not parts.hostname:
        raise Invalid("An address must start with https:// or http:// and name a host.", code="bad_address")
    if "@" in netloc:
        raise Invalid("An address must not hold a user name or a password.", code="bad_address")
    port = DEFAULT_PORTS[scheme] if parts.port is None else parts.port
    with suppress(ValueError):
        literal = ip_address(parts.hostname)
        return Origin(scheme, str(literal), port, literal)
    host = parts.hostname if parts.hostname.isascii() else idna.encode(parts.hostname, uts46=True).decode()
    labels = host.removesuffix(".").split(".")
    if not all(len(label) < 64 and label.replace("-", "a").replace("_", "a").isalnum() for label in labels):
        raise ValueError("not a host name")
    return Origin(scheme, host, port, None)


def origin_of(url: str) -> str:
    """`scheme://host[:port]` in its one canonical spelling, safe to show and to compare."""
    return str(split_url(url)[0])


def is_local(url: str) -> bool:
    """Whether the URL itself names this computer. A name that merely resolves to it does not count."""
    return split_url(url)[0].is_local


def check_url(url: str, reach: Reach) -> None:
    """Refuse what can be refused without DNS. Names are checked again at each connection."""
    check_origin(split_url(url)[0], reach)


def check_origin(origin: Origin, reach: Reach) -> None:
    if origin.literal is not None:
        check_address(origin, origin.literal, reach)
    if origin.scheme == "http" and not (origin.is_local or reach.allow_private_network):
        raise Invalid(
            f"{origin} is plain http, which anyone on the way can read. Use https, or "
            "--allow-private-network for a server on your own network.",
            code="address_refused",
        )


def check_address(origin: Origin, address: Address, reach: Reach) -> None:
    kind = classify(address)
    if (
        kind is Kind.PUBLIC
        or (kind is Kind.LOOPBACK and origin.is_local)
        or (kind is Kind.PRIVATE and reach.allow_private_network)
    ):
        return
    advice = {
        Kind.PRIVATE: "A server on your own network needs --allow-private-network.",
        Kind.LOOPBACK: "A server on this computer must be named as localhost.",
    }.get(kind, "Such addresses are never called.")
    raise Invalid(
        f"{origin.host} {'is' if origin.literal else 'resolves to'} a {kind.value} address. {advice}",
        code="address_refused",
    )
