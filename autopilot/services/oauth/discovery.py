"""Looking up an issuer's endpoints (RFC 8414 and OpenID Connect), and an MCP server's issuer (RFC 9728)."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from autopilot.errors import Invalid
from autopilot.net import origin_of
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth.answers import ask, fields_of, no_token, refusal_in
from autopilot.services.oauth.choosing import named_endpoint
from autopilot.services.oauth.client import OFFLINE_SCOPES
from autopilot.services.oauth.issuer import Issuer
from autopilot.text import shorten, visible

_JSON = {"Content-Type": "application/json"}
_PING = b'{"jsonrpc":"2.0","id":1,"method":"ping"}'


def find_issuer(endpoint: Endpoint, earlier: Issuer | None, deadline: float) -> Issuer:
    """`earlier` is the one at which this sign-in was last made."""
    client, auth = endpoint.client, endpoint.connection.auth
    if not client.is_discovered:
        return Issuer.named_by(client)
    named, resource, scopes = _asked_of_resource(endpoint, deadline) if client.resource else ("", "", [])
    metadata = _metadata(endpoint, client.discovery or named or origin_of(client.resource), deadline)
    name = _text(metadata, "issuer")
    if not client.discovery and name.rstrip("/") != (named or origin_of(client.resource)).rstrip("/"):
        raise Invalid(f"The server's issuer calls itself {_shown(name)}. To trust it, give --issuer.")
    if client.by_browser and "S256" not in (_texts(metadata, "code_challenge_methods_supported") or ["S256"]):
        raise Invalid("The issuer does not support PKCE with S256, which a sign-in needs.")

    def url(field: str) -> str:
        return named_endpoint(_text(metadata, field), f"The issuer's {field}", endpoint.connection)

    token_url = client.token_url or url("token_endpoint")
    holds_secrets = auth.client_secret_env or auth.password_env
    if earlier and holds_secrets and not auth.issuer and origin_of(earlier.token_url) != origin_of(token_url):
        raise Invalid(
            f"Tokens would now come from {origin_of(token_url)}, which would be given your secret. "
            "To agree to that, name it with --issuer.",
            code="consent_required",
        )
    registers = not auth.client_id and client.by_browser and "registration_endpoint" in metadata
    return Issuer(
        client.authorization_url or (url("authorization_endpoint") if client.by_browser else ""),
        token_url,
        token_url,
        resource,
        next((each for each in OFFLINE_SCOPES if each in _texts(metadata, "scopes_supported")), ""),
        name,
        metadata.get("authorization_response_iss_parameter_supported") is True,
        scopes,
        url("registration_endpoint") if registers else "",
    )


def register(
    endpoint: Endpoint, issuer: Issuer, redirect_uri: str, scopes: Sequence[str], deadline: float
) -> Issuer:
    """Become a client of the issuer (RFC 7591). Anew for each sign-in, since the redirect URI may differ."""
    if not issuer.registration_url:
        raise Invalid(
            "The issuer does not let clients register themselves. Register one there, with the redirect URI "
            f"{redirect_uri}, and give --client-id."
        )
    wanted = {
        "client_name": "BNW",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    } | ({"scope": " ".join(scopes)} if scopes else {})
    url = issuer.registration_url
    answer = ask("POST", url, endpoint.connection, deadline, _JSON, json.dumps(wanted).encode())
    given = fields_of(answer)
    if answer.status >= 300 or not _text(given, "client_id"):
        cause = refusal_in(answer, url, ()).message
        raise Invalid(f"The node could not register as a client. {cause} Register one, and give --client-id.")
    return replace(issuer, client_id=given["client_id"], client_secret=_text(given, "client_secret"))


def _asked_of_resource(endpoint: Endpoint, deadline: float) -> tuple[str, str, list[str]]:
    """The issuer that an MCP server names, its own name in a token, and the scopes that it wants."""
    from mcp.client.auth.utils import build_protected_resource_metadata_discovery_urls  # Slow to import.
    from mcp.shared.auth_utils import check_resource_allowed

    connection, server = endpoint.connection, endpoint.client.resource
    accepts = {"Accept": "application/json, text/event-stream"}
    answer = ask(
        "POST", connection.server, connection, deadline, {**connection.headers, **_JSON, **accepts}, _PING
    )
    fields = re.findall(r'(\w+)=(?:"([^"]*)"|([^\s,]+))', answer.headers.get("www-authenticate", ""))
    challenge = {name: quoted or bare for name, quoted, bare in fields}
    urls = build_protected_resource_metadata_discovery_urls(challenge.get("resource_metadata"), server)
    metadata = _first(endpoint, urls, "authorization_servers", deadline) or {}
    resource = _text(metadata, "resource") or server
    if not check_resource_allowed(server, resource):
        raise Invalid(f"The server asks for a token that is meant for another one, {_shown(resource)}.")
    scopes = challenge.get("scope", "").split() or _texts(metadata, "scopes_supported")
    return next(iter(_texts(metadata, "authorization_servers")), ""), resource, scopes


def _metadata(endpoint: Endpoint, issuer: str, deadline: float) -> dict[str, Any]:
    from mcp.client.auth.utils import build_oauth_authorization_server_metadata_discovery_urls as places

    named_endpoint(issuer, "The issuer", endpoint.connection)
    urls = [issuer] if "/.well-known/" in issuer else [*places(issuer, issuer), issuer]
    if metadata := _first(endpoint, urls, "token_endpoint", deadline):
        return metadata
    raise no_token(
        f"{origin_of(issuer)} publishes no OAuth endpoints. Give --token-url and --authorization-url."
    )


def _first(endpoint: Endpoint, urls: Iterable[str], field: str, deadline: float) -> dict[str, Any] | None:
    for url in urls:
        named_endpoint(url, "The address of the OAuth metadata", endpoint.connection)
        answer = ask("GET", url, endpoint.connection, deadline, {})
        if answer.status >= 500:
            raise no_token(f"{origin_of(url)} answered {answer.status}.")
        if answer.status == 200 and field in fields_of(answer):
            return fields_of(answer)
    return None


def _text(metadata: Mapping[str, Any], field: str) -> str:
    value = metadata.get(field)
    return value if isinstance(value, str) and value.isprintable() else ""


def _texts(metadata: Mapping[str, Any], field: str) -> list[str]:
    values = metadata.get(field)
    return (
        [each for each in values if isinstance(each, str) and each.isprintable()]
        if isinstance(values, list)
        else []
    )


def _shown(text: str) -> str:
    return visible(shorten(text, 200)) or "nothing"
