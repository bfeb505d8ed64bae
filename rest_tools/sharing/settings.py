"""Laying the settings of one sharing over those that were kept from the last."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from autopilot.errors import Invalid
from autopilot.net import check_url, is_local, origin_of
from autopilot.net.dialling import tls_context
from autopilot.net.headers import check_header_name, check_header_value
from autopilot.services.secrets import check_secret_name
from autopilot.text import shorten, suggestion
from rest_tools.connection import Auth, Connection
from rest_tools.sharing.auth import resolve_auth
from rwx.openapi import Document

_TRANSPORT_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "upgrade", "te", "trailer"}
_CREDENTIAL_HEADERS = {"authorization", "proxy-authorization", "cookie", "set-cookie"}


@dataclass(frozen=True)
class ConnectionChange:
    """What one sharing says of the connection. Whatever it leaves empty stays as it was."""

    server: str = ""
    allow_remote_execution: bool = False
    allow_private_network: bool = False
    ca_pem: str | None = None
    auth: Auth = field(default_factory=Auth)
    secret_headers: Mapping[str, str] = field(default_factory=dict)
    secret_queries: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    pass_headers: Sequence[str] = ()
    fixed: Mapping[str, str] = field(default_factory=dict)
    drop: Sequence[str] = ()  # Names of kept fixed values, headers and further keys to do without.
    allow_new_issuer: bool = False


def normal_server(url: str) -> str:
    url = url.strip()
    if "?" in url or "#" in url:
        raise Invalid("A server's address has no query or fragment. For a key there, use --api-key-in query.")
    if not url.isprintable():
        raise Invalid("A server's address cannot hold a line break or a control character.")
    try:
        origin = origin_of(url)
    except Invalid as error:
        raise Invalid(f"The server cannot be used. {error.message} Give --server.", code=error.code) from None
    path = "/".join(url.split("/")[3:]).rstrip("/")
    if "{" in path:
        raise Invalid(f"The server {origin}/{shorten(path, 80)} has a variable left. Give --server in full.")
    return f"{origin}/{path}" if path else origin


def declared_server(servers: Sequence[str]) -> str:
    """The first, or its https twin. Empty if the document names none that stands by itself."""
    first = next((server for server in servers if "://" in server), "")
    twin = first.replace("http://", "https://", 1)
    return twin if twin in servers else first


def apply_change(kept: Connection, change: ConnectionChange, server: str, document: Document) -> Connection:
    """The connection to `server`. Consents are for one origin, and are not carried to another."""
    same_origin = bool(kept.server) and origin_of(kept.server) == origin_of(server)
    if change.auth.kind == "none":
        kept = replace(kept, secret_headers={}, secret_queries={})
    dropped = {name.lower() for name in change.drop}
    pass_headers = [name for name in kept.pass_headers if name not in dropped]
    connection = Connection(
        server,
        bool(change.server) or kept.server_chosen,
        change.allow_remote_execution or (same_origin and kept.allow_remote_execution),
        change.allow_private_network or (same_origin and kept.allow_private_network),
        change.ca_pem if change.ca_pem is not None else kept.ca_pem if same_origin else None,
        resolve_auth(change.auth, kept.auth, document),
        _merged(kept.secret_headers, change.secret_headers, dropped),
        _merged(kept.secret_queries, change.secret_queries, dropped),
        _merged(kept.headers, change.headers, dropped),
        sorted({*pass_headers, *(name.strip().lower() for name in change.pass_headers)}),
        _merged(kept.fixed, change.fixed, dropped),
    )
    _check_fields(connection)
    return connection


def check_destination(connection: Connection) -> None:
    check_url(connection.server, connection.reach)
    if not (is_local(connection.server) or connection.allow_remote_execution):
        raise Invalid(
            f"calls would send callers' decrypted inputs to {origin_of(connection.server)}, "
            "off this computer. Add --allow-remote-execution to agree to that.",
            code="consent_required",
        )


def check_dropped(change: ConnectionChange, kept: Sequence[Connection]) -> None:
    """A mistyped name would leave in place what the owner believes to be gone."""
    names = {
        name.lower()
        for each in kept
        for name in (
            *each.fixed,
            *each.headers,
            *each.secret_headers,
            *each.secret_queries,
            *each.pass_headers,
        )
    }
    for name in change.drop:
        if name.lower() not in names:
            raise Invalid(f"Nothing called {shorten(name, 80)} is there to drop.{suggestion(name, names)}")


def _merged(kept: Mapping[str, str], given: Mapping[str, str], dropped: set[str]) -> dict[str, str]:
    gone = dropped | {name.lower() for name in given}
    return {name: value for name, value in kept.items() if name.lower() not in gone} | dict(given)


def _check_fields(connection: Connection) -> None:
    if connection.ca_pem is not None:
        tls_context(connection.ca_pem)
    for secret in connection.secret_slots.values():
        check_secret_name(secret)
    if not "".join([*connection.secret_queries, *connection.auth.authorize_params]).isprintable():
        raise Invalid("The name of a query parameter cannot hold a control character.")
    seen = set()
    for location, name in connection.slots:
        if (location, name.lower()) in seen:
            raise Invalid(f"The {location} {name} is set twice. `--drop {name}` removes a kept one.")
        seen.add((location, name.lower()))
        if location == "header":
            _check_header_is_free(name)
    for name in connection.pass_headers:
        _check_header_is_free(name)
        if name in _CREDENTIAL_HEADERS:
            raise Invalid(f"The header {name} may hold a credential, so it is never passed on.")
    for name, value in connection.headers.items():
        if name.lower() in _CREDENTIAL_HEADERS:
            raise Invalid(
                f"Credentials are named, never given: use --auth, or --secret-header {name}=SECRET."
            )
        check_header_value(name, value)


def _check_header_is_free(name: str) -> None:
    check_header_name(name)
    if name.lower() in _TRANSPORT_HEADERS:
        raise Invalid(f"The header {name} belongs to the connection, and is not yours to choose.")
