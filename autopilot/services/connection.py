"""How a service is reached: its address, the owner's consents, and its credentials by name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from autopilot.errors import Invalid
from autopilot.net import Reach, check_url, is_local, origin_of
from autopilot.net.dialling import tls_context
from autopilot.net.headers import check_header_name, check_header_value
from autopilot.options import Option, Settings, merged, when_set
from autopilot.services.auth import Auth, Slot, resolve_auth
from autopilot.services.auth_options import KEY_OPTIONS
from autopilot.services.secrets import check_secret_name, secret_value

SERVER = Option("server", "text", "Server", "Where the API is. By default the document's server.", "URL")
NETWORK_OPTIONS = (
    Option(
        "allow_private_network",
        "flag",
        "Allow a server on my own network",
        "Also allows plain http there.",
        loosens=when_set,
    ),
    Option(
        "ca_pem",
        "pem",
        "Certificate to trust",
        "For a server with its own, as PEM.",
        flag="ca-file",
        loosens=when_set,
    ),
)
CONSENT_OPTIONS = (
    Option(
        "allow_remote_execution",
        "flag",
        "Send callers' inputs off this computer",
        "The node decrypts each input and sends it to the server. One on localhost does not need this.",
        loosens=when_set,
    ),
    *NETWORK_OPTIONS,
)
HEADER_OPTIONS = (
    Option(
        "secret_headers", "pairs", "Further keys in headers", "", "NAME=SECRET", "secret-header", adds=True
    ),
    Option(
        "secret_queries", "pairs", "Further keys in the query", "", "NAME=SECRET", "secret-query", adds=True
    ),
    Option(
        "secret_cookies", "pairs", "Further keys in cookies", "", "NAME=SECRET", "secret-cookie", adds=True
    ),
    Option(
        "headers", "pairs", "Fixed headers", "Such as an API version. Never a key.", flag="header", adds=True
    ),
)
CERTIFICATE_OPTIONS = (
    Option(
        "client_cert_env",
        "text",
        "Client certificate",
        "For a server that asks for one: the name of the secret that holds it, as PEM.",
        "SECRET",
    ),
    Option("client_key_env", "text", "Its private key", "If that is in a secret of its own.", "SECRET"),
)
PER_PERSON = Option(
    "per_person",
    "flag",
    "A credential for each person",
    "A call uses the key or sign-in of the person whose agent asks, who may approve it too.",
)
CONNECTION_OPTIONS = (*CONSENT_OPTIONS, *KEY_OPTIONS, *HEADER_OPTIONS, *CERTIFICATE_OPTIONS)
"""What every kind of service takes, beside its address."""

_TRANSPORT_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "upgrade", "te", "trailer"}
CREDENTIAL_HEADERS = {"authorization", "proxy-authorization", "cookie", "set-cookie"}
_CREDENTIAL_NAME = re.compile(
    r"(^|[_-]|api)key$|(token|secret|password|authorization|cookie)$", re.IGNORECASE
)


@dataclass(frozen=True)
class Connection:
    """Its fields are named as their options are."""

    server: str = ""
    server_chosen: bool = False  # By the owner, where a document names one too.
    allow_remote_execution: bool = False
    allow_private_network: bool = False
    ca_pem: str | None = None
    auth: Auth = field(default_factory=Auth)
    secret_headers: Mapping[str, str] = field(default_factory=dict)
    secret_queries: Mapping[str, str] = field(default_factory=dict)
    secret_cookies: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    client_cert_env: str = ""
    client_key_env: str = ""
    per_person: bool = False
    # Only for REST
    follow_redirects: bool = False
    max_answer: int | None = None  # In bytes.
    pass_headers: Sequence[str] = ()
    fixed: Mapping[str, str] = field(default_factory=dict)
    slashes: Mapping[str, str] = field(default_factory=dict)
    extra_query: bool = False
    unchecked_body: bool = False

    def dump(self) -> dict[str, Any]:
        auth = {name: value for name, value in vars(self.auth).items() if value}
        return {name: value for name, value in vars(self).items() if value} | {"auth": auth}

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "auth": Auth(**stored["auth"])})

    @property
    def settings(self) -> dict[str, Any]:
        """Flat, by the names of the options."""
        return vars(self) | vars(self.auth) | {"auth": self.auth.kind}

    @property
    def reach(self) -> Reach:
        return Reach(self.allow_private_network, self.ca_pem)

    def reach_with_certificate(self) -> Reach:
        """Raises NotReady if its secret is not set."""
        return replace(self.reach, client_pem="\n".join(map(secret_value, self.certificate_names)) or None)

    @property
    def certificate_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, [self.client_cert_env, self.client_key_env])))

    @property
    def secret_names(self) -> tuple[str, ...]:
        return (*self.key_names, *self.certificate_names)

    @property
    def key_names(self) -> tuple[str, ...]:
        """The secrets that go into requests."""
        names = [self.auth.secret_env, *self.auth.sign_in_secrets]
        return tuple(dict.fromkeys(filter(None, [*names, *self.secret_slots.values()])))

    @property
    def secret_slots(self) -> dict[Slot, str]:
        """The further keys beside `auth`, each with the name of its secret."""
        places = {"header": self.secret_headers, "query": self.secret_queries, "cookie": self.secret_cookies}
        return {(place, name): secret for place, keys in places.items() for name, secret in keys.items()}

    @property
    def slots(self) -> list[Slot]:
        """All that the node fills in itself, which no caller may therefore give."""
        own = [self.auth.slot] if self.auth.slot else []
        return [*own, *self.secret_slots, *(("header", name) for name in self.headers)]

    def is_on(self, server: str) -> bool:
        return bool(self.server) and origin_of(self.server) == origin_of(server)

    def changed(
        self, given: Settings, server: str, declared: Sequence[Auth], more: Sequence[Option] = ()
    ) -> "Connection":
        """The connection to `server`. Consents are for one origin, and are not carried to another."""
        own = [*CONSENT_OPTIONS, *HEADER_OPTIONS, *CERTIFICATE_OPTIONS, PER_PERSON, *more]
        gone = [] if self.is_on(server) else list(CONSENT_OPTIONS)
        gone += (*HEADER_OPTIONS[:3], *CERTIFICATE_OPTIONS) if given.get("auth") == "none" else ()
        settings = merged(vars(self) | {each.name: () for each in gone}, given, own)
        kept_auth = Auth() if self.auth.secret_env in given.get("drop", ()) else self.auth
        auth = resolve_auth(given, kept_auth, declared, per_person=settings.get("per_person", False))
        connection = Connection(server, auth=auth, **settings)
        _check_fields(connection)
        return connection

    def check_destination(self) -> None:
        check_url(self.server, self.reach)
        if not (is_local(self.server) or self.allow_remote_execution):
            raise Invalid(
                f"Calls would send callers' decrypted inputs to {origin_of(self.server)}, off this computer. "
                "Add --allow-remote-execution to agree to that.",
                code="consent_required",
            )


def looks_like_credential(name: str) -> bool:
    return _CREDENTIAL_NAME.search(name) is not None


def plain_credential(name: str, flag: str) -> Invalid:
    return Invalid(
        f"{name} looks like a credential, and those are named, never given. Store it with "
        f"`bnw provider secret set SECRET`, then use {flag} {name}=SECRET."
    )


def check_header_is_free(name: str) -> None:
    check_header_name(name)
    if name.lower() in _TRANSPORT_HEADERS:
        raise Invalid(f"The header {name} belongs to the connection, and is not yours to choose.")


def _check_fields(connection: Connection) -> None:
    if connection.ca_pem is not None:
        tls_context(connection.ca_pem)
    if connection.client_key_env and not connection.client_cert_env:
        raise Invalid("--client-key-env needs --client-cert-env, the secret with the certificate.")
    for secret in (*connection.secret_slots.values(), *connection.certificate_names):
        check_secret_name(secret)
    if not "".join([*connection.secret_queries, *connection.auth.authorize_params]).isprintable():
        raise Invalid("The name of a query parameter cannot hold a control character.")
    for name, value in connection.headers.items():
        if name.lower() in CREDENTIAL_HEADERS:
            raise plain_credential(name, "--secret-header")
        check_header_value(name, value)
    seen = set()
    for location, name in connection.slots:
        if (location, name.lower()) in seen:
            raise Invalid(f"The {location} {name} is set twice. `--drop {name}` removes a kept one.")
        seen.add((location, name.lower()))
        if location == "header":
            check_header_is_free(name)
        elif location == "cookie" and not re.fullmatch(r"[!-:<>-~]+", name):
            raise Invalid("A cookie's name is ASCII, with no space, = or ;.")
