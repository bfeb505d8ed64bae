"""A server's address, with the owner's consents and the credentials that go there."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl, urlencode, urlsplit

from autopilot.errors import BadAnswer, Invalid
from autopilot.net import Reach, Response, check_url, fetch, is_local, origin_of, withheld
from autopilot.net.dialling import tls_context
from autopilot.net.headers import check_header_name, check_header_value
from autopilot.services.secrets import check_secret_name

SecretLookup = Callable[[str], str]

_OUR_HEADERS = re.compile(
    r"host|accept|connection|upgrade|te|trailer|transfer-encoding|content-(length|type)|mcp-.*", re.IGNORECASE
)
_CREDENTIAL_NAME = re.compile(
    r"(^|[_-]|api)key$|(token|secret|password|authorization|cookie)$", re.IGNORECASE
)


@dataclass(frozen=True)
class Endpoint:
    """Secrets appear here by name only."""

    url: str = ""
    allow_remote_execution: bool = False
    allow_private_network: bool = False
    ca_pem: str | None = None
    secret_env: str = ""  # Sent as a bearer token.
    secret_headers: Mapping[str, str] = field(default_factory=dict)
    secret_queries: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def reach(self) -> Reach:
        return Reach(self.allow_private_network, self.ca_pem)

    @property
    def secret_names(self) -> tuple[str, ...]:
        names = [self.secret_env, *self.secret_headers.values(), *self.secret_queries.values()]
        return tuple(dict.fromkeys(filter(None, names)))

    def address(self, secret: SecretLookup, path: str = "") -> str:
        base, _, query = self.url.partition("?")
        keys = urlencode({name: secret(each) for name, each in self.secret_queries.items()})
        query = "&".join(filter(None, [query, keys]))
        return (base.rstrip("/") + path if path else base) + (f"?{query}" if query else "")

    def header_fields(self, secret: SecretLookup) -> dict[str, str]:
        bearer = {"Authorization": f"Bearer {secret(self.secret_env)}"} if self.secret_env else {}
        return {**self.headers, **bearer, **{name: secret(key) for name, key in self.secret_headers.items()}}

    def fetch(
        self,
        method: str,
        secrets: Mapping[str, str],
        *,
        path: str = "",
        headers: Mapping[str, str],
        body: bytes | None = None,
        timeout: float,
        max_bytes: int,
    ) -> Response:
        answer = fetch(
            method,
            self.address(secrets.__getitem__, path),
            reach=self.reach,
            timeout=timeout,
            headers={**self.header_fields(secrets.__getitem__), **headers},
            body=body,
            max_bytes=max_bytes,
        )
        # Neither body is passed on: a refusal may quote part of the key, which redaction cannot find.
        if answer.status in (401, 403):
            raise BadAnswer(
                f"The server answered {answer.status}: it does not accept the provider's credentials.",
                code="credentials_refused",
            )
        if 300 <= answer.status < 400:
            raise BadAnswer(
                f"The server answered {answer.status}, and redirects are not followed. "
                "It must be added by its final address, which may differ by a / at the end."
            )
        return answer

    def withheld_from(self, message: str) -> str:
        return withheld(message, {self.url: "the server"})

    def laid_over(self, kept: "Endpoint | None", drop: Collection[str] = ()) -> "Endpoint":
        """What is left empty here stays as it was. Nothing is carried from one origin to another."""
        url = self.url.strip() or (kept.url if kept else "")
        if kept is None or origin_of(kept.url) != origin_of(url):
            kept = Endpoint()
        endpoint = replace(
            self,
            url=url,
            allow_remote_execution=self.allow_remote_execution or kept.allow_remote_execution,
            allow_private_network=self.allow_private_network or kept.allow_private_network,
            ca_pem=kept.ca_pem if self.ca_pem is None else self.ca_pem,
            secret_env=self.secret_env or ("" if kept.secret_env in drop else kept.secret_env),
            secret_headers=merged(kept.secret_headers, self.secret_headers, drop),
            secret_queries=merged(kept.secret_queries, self.secret_queries, drop),
            headers=merged(kept.headers, self.headers, drop),
        )
        _check_destination(endpoint)
        _check_credentials(endpoint)
        return endpoint


def masked(secret_name: str) -> str:
    return f"<{secret_name}>"


def merged(kept: Mapping[str, str], given: Mapping[str, str], drop: Collection[str]) -> dict[str, str]:
    gone = {name.lower() for name in (*drop, *given)}
    return {name: value for name, value in kept.items() if name.lower() not in gone} | dict(given)


def refuse_plain_credential(name: str, flag: str) -> None:
    """A plain setting is stored and shown as it is, and is not redacted from answers."""
    if _CREDENTIAL_NAME.search(name):
        raise Invalid(
            f"{name} looks like a credential, and those are named, never given. Store it with "
            f"`bnw provider secret set SECRET`, then use {flag} {name}=SECRET."
        )


def _check_destination(endpoint: Endpoint) -> None:
    check_url(endpoint.url, endpoint.reach)
    if "#" in endpoint.url:
        raise Invalid("A server's address has no fragment (#).", code="bad_address")
    if not (is_local(endpoint.url) or endpoint.allow_remote_execution):
        raise Invalid(
            f"Calls would send callers' decrypted inputs to {origin_of(endpoint.url)}, off this computer. "
            "Add --allow-remote-execution to agree to that.",
            code="consent_required",
        )
    if endpoint.ca_pem is not None:
        tls_context(endpoint.ca_pem)


def _check_credentials(endpoint: Endpoint) -> None:
    for secret in (
        *endpoint.secret_names,
        *endpoint.secret_headers.values(),
        *endpoint.secret_queries.values(),
    ):
        check_secret_name(secret)
    for name, _ in parse_qsl(urlsplit(endpoint.url).query):
        refuse_plain_credential(name, "--secret-query")
    names = [*endpoint.headers, *endpoint.secret_headers, *(["Authorization"] if endpoint.secret_env else [])]
    for name in names:
        check_header_name(name)
        if _OUR_HEADERS.fullmatch(name):
            raise Invalid(f"The header {name} belongs to the protocol, and is not yours to choose.")
    for name, value in endpoint.headers.items():
        refuse_plain_credential(name, "--secret-header")
        check_header_value(name, value)
    lowered = [name.lower() for name in names]
    if twice := next((name for name in names if lowered.count(name.lower()) > 1), None):
        raise Invalid(f"The header {twice} is set twice. --drop removes a setting that was kept.")
