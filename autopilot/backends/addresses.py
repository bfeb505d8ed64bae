"""The connection to a server that has no document: the owner gives its whole address."""

import re
from urllib.parse import parse_qsl, urlsplit

from autopilot.errors import Invalid
from autopilot.options import Settings
from autopilot.services.auth import Auth
from autopilot.services.connection import (
    Connection,
    looks_like_credential,
    plain_credential,
)

_PROTOCOL_HEADERS = re.compile(r"accept|content-type|mcp-.*", re.IGNORECASE)


def connection_to(url: str, kept: Connection, given: Settings) -> Connection:
    """Nothing is carried from one origin to another."""
    if "#" in url:
        raise Invalid("A server's address has no fragment (#).", code="bad_address")
    if given.get("auth") == "login":
        raise Invalid("Only a REST API has an operation to log in with.")
    kept = kept if kept.is_on(url) else Connection()
    connection = kept.changed(given, url, [Auth("bearer")])
    connection.check_destination()
    for name in filter(looks_like_credential, dict(parse_qsl(urlsplit(url).query))):
        raise plain_credential(name, "--secret-query")
    for name in filter(looks_like_credential, connection.headers):
        raise plain_credential(name, "--secret-header")
    for name in filter(_PROTOCOL_HEADERS.fullmatch, [*connection.headers, *connection.secret_headers]):
        raise Invalid(f"The header {name} belongs to the protocol, and is not yours to choose.")
    return connection


def url_of(connection: Connection, path: str = "") -> str:
    base, mark, query = connection.server.partition("?")
    return (base.rstrip("/") + path if path else base) + mark + query


def by_name(secret: str) -> str:
    """How a preview shows a secret."""
    return f"<{secret}>"
