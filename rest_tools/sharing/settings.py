"""The settings that a REST API takes, beside those of any service."""

import re
from collections.abc import Sequence
from dataclasses import replace

from autopilot.errors import Invalid
from autopilot.invocations.files import DEFAULT_FILE_BYTES, MAX_FILE_BYTES
from autopilot.net import is_local, origin_of
from autopilot.options import Option, Settings, when_set
from autopilot.services.auth_options import LOGIN_OPTIONS, OAUTH_OPTIONS
from autopilot.services.connection import (
    CONNECTION_OPTIONS,
    CREDENTIAL_HEADERS,
    PER_PERSON,
    SERVER,
    Connection,
    check_header_is_free,
)
from autopilot.text import shorten, suggestion
from rest_tools.sharing.security import declared_auth
from rest_tools.wire import SLASHES
from rwx.openapi import Document

_OWN_OPTIONS = (
    Option(
        "fixed",
        "pairs",
        "Fixed parameters",
        "Filled for every caller, who cannot change them.",
        flag="fix",
        adds=True,
        loosens=lambda before, after: not (before or {}).items() <= (after or {}).items(),
    ),
    Option(
        "slashes",
        "pairs",
        "Slashes in a path parameter",
        "Send them as they are, send them as %2F, or refuse them.",
        "NAME=keep|encode|refuse",
        choices=SLASHES,
        adds=True,
        loosens=lambda before, after: any(
            (after or {}).get(name) != "refuse" for name, _ in (before or {}).items() ^ (after or {}).items()
        ),
    ),
    Option(
        "extra_query",
        "flag",
        "Let callers add query parameters that the document omits",
        "Adds an input called query.",
        loosens=when_set,
    ),
    Option(
        "unchecked_body", "flag", "Let callers send a body that the document does not allow", loosens=when_set
    ),
    Option("pass_headers", "texts", "Response headers to pass on too", "", "NAME", "pass-header", adds=True),
    Option(
        "follow_redirects",
        "flag",
        "Follow redirects",
        "For reads and 303. Credentials go only to the same operation on the same server.",
        loosens=when_set,
    ),
    Option(
        "max_answer",
        "integer",
        "Largest answer, in bytes",
        "What comes after that is cut off. By default 100 MiB.",
        "BYTES",
        range=(1, MAX_FILE_BYTES),
        loosens=lambda before, after: (after or DEFAULT_FILE_BYTES) > (before or DEFAULT_FILE_BYTES),
    ),
)
SIDE_EFFECTS = Option("allow_side_effects", "flag", "Let these operations change data", loosens=when_set)
NEW_ISSUER = Option(
    "allow_new_issuer", "flag", "Let a new version of the document name another issuer of tokens"
)
REST_OPTIONS = (
    SERVER,
    SIDE_EFFECTS,
    *CONNECTION_OPTIONS,
    PER_PERSON,
    *LOGIN_OPTIONS,
    *OAUTH_OPTIONS,
    *_OWN_OPTIONS,
    NEW_ISSUER,
)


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


def changed_connection(kept: Connection, given: Settings, server: str, document: Document) -> Connection:
    connection = kept.changed(given, server, declared_auth(document), _OWN_OPTIONS)
    passed = sorted({name.strip().lower() for name in connection.pass_headers})
    for name in passed:
        check_header_is_free(name)
        if name in CREDENTIAL_HEADERS:
            raise Invalid(f"The header {name} may hold a credential, so it is never passed on.")
    return replace(connection, server_chosen=bool(chosen_server(kept, given)), pass_headers=passed)


def chosen_server(kept: Connection, given: Settings) -> str:
    """Empty where the document's counts."""
    still = kept.server_chosen and "server" not in given.get("unset", ())
    return str(given.get("server") or (kept.server if still else ""))


def check_names(given: Settings, kept: Sequence[Connection], document: Document) -> None:
    """A mistyped name would leave in place what the owner believes to be gone or guarded."""
    entries = {
        name.lower()
        for each in kept
        for option in REST_OPTIONS
        if option.adds
        for name in vars(each)[option.name]
    }
    for name in given.get("drop", ()):
        if name.lower() not in entries:
            raise Invalid(f"Nothing called {shorten(name, 80)} is there to drop.{suggestion(name, entries)}")
    if given.get("slashes"):
        known = {name for each in document.operations for name in re.findall(r"\{[+*]?([^{}+*]+)", each.path)}
        for name in given["slashes"].keys() - known:
            raise Invalid(f"No path has a parameter {shorten(name, 80)}.{suggestion(name, known)}")


def server_to_call(declared: str, kept: Connection, given: Settings, document_url: str) -> str:
    if chosen := chosen_server(kept, given):
        return normal_server(chosen)
    if not declared:
        raise Invalid("The document does not say where the API is. Give --server.", code="no_server")
    server = normal_server(declared)
    # Neither a stranger's document nor a new version may steer calls, and credentials, somewhere new.
    if is_local(server) and document_url and not is_local(document_url):
        raise Invalid(f"The document points at this computer. To agree, give --server {server}.")
    if kept.server and not (kept.is_on(server) or kept.server_chosen):
        raise Invalid(
            f"The document now names the server {server}, not {kept.server}. Choose one with --server.",
            code="server_changed",
        )
    return server
