"""Fetching a document's files: with a key, which goes to the document's own origin and to no other."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from autopilot.errors import Invalid
from autopilot.net import Reach, fetch, origin_of, redact
from autopilot.options import Option, Settings, only
from autopilot.services.auth import Auth
from autopilot.services.auth_options import KEY_OPTIONS
from autopilot.services.connection import HEADER_OPTIONS, NETWORK_OPTIONS, Connection
from autopilot.services.credentials import Credentials, credentials_for
from autopilot.services.endpoint import Endpoint
from rwx.http import Answer, Client, PlainAnswer

# A password such as "admin" is also a word of the document's paths.
_SHORTEST_REDACTED = 12

DOCUMENT_AUTH = replace(
    KEY_OPTIONS[0], help="For a document behind a token.", choices=("none", "bearer", "api-key", "basic")
)
DOCUMENT_KEY_OPTIONS = (DOCUMENT_AUTH, *KEY_OPTIONS[1:], *HEADER_OPTIONS[:3])
REF_ORIGINS = Option(
    "allow_ref_origins",
    "texts",
    "Other origins that it may refer to",
    "Its `$ref`s are followed there too, without any key.",
    "URL",
    "allow-ref-origin",
    adds=True,
)
_KEY_ORIGIN = Option("key_origin", "text", "Where the key goes", "The one origin that is sent it.", "URL")
FETCHING_OPTIONS = (_KEY_ORIGIN, *DOCUMENT_KEY_OPTIONS, REF_ORIGINS)
"""What is kept with a fetched document, to check for a new version."""


def fetching_from(address: str, given: Settings) -> dict[str, Any]:
    """The settings to keep. A kept key stays with its origin, though a redirect moved the document."""
    if "auth" in given:
        DOCUMENT_AUTH.check(given["auth"] or "none")
    origin = origin_of(given.get("key_origin") or address)
    key = _connection(origin, given)
    settings = key.settings | {"key_origin": origin} if key.secret_names else {}
    return only(settings | only(given, [REF_ORIGINS]), FETCHING_OPTIONS)


def client_with(fetching: Settings, given: Settings) -> Client:
    """`given` has the network's settings."""
    reach, origin = Reach(**only(given, NETWORK_OPTIONS)), fetching.get("key_origin")
    key = credentials_for(Endpoint(_connection(origin, fetching))) if origin else Credentials({})
    hidden = [each for each in key.secrets if len(each) >= _SHORTEST_REDACTED]

    def client(
        method: str,
        url: str,
        *,
        timeout: float,
        headers: Mapping[str, str],
        body: bytes | None,
        max_bytes: int,
    ) -> Answer:
        url, fields = (key if origin_of(url) == origin else Credentials({})).added_to(url, headers.items())
        answer = fetch(method, url, reach=reach, timeout=timeout, headers=fields, max_bytes=max_bytes)
        # What a document says is shown to callers, and some servers write the reader's key into it.
        return PlainAnswer(answer.status, answer.headers, redact(answer.body, hidden))

    return client


def refuse_key(given: Settings) -> None:
    for option in DOCUMENT_KEY_OPTIONS:
        if given.get(option.name) and given[option.name] != "none":
            raise Invalid(
                f"--{option.cli_name} is for fetching a document from its address. "
                "The API's own key is given when you share.",
                code="usage",
            )


def _connection(origin: str, given: Settings) -> Connection:
    """A secret with no more said is a bearer token."""
    return Connection().changed(only(given, DOCUMENT_KEY_OPTIONS), origin, [Auth("bearer")])
