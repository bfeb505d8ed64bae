from typing import Any

from rwx.openapi.errors import BrokenReference
from rwx.openapi.fields import mapping, sequence, text, texts
from rwx.openapi.model import Flow, Requirement, SecurityScheme
from rwx.openapi.references import References
from rwx.openapi.servers import absolute

_SWAGGER_FLOWS = {"application": "clientCredentials", "accessCode": "authorizationCode"}


def read_requirements(declared: Any) -> tuple[Requirement, ...]:
    return tuple(
        {name: texts(scopes) for name, scopes in requirement.items()}
        for requirement in sequence(declared)
        if isinstance(requirement, dict)
    )


def read_schemes(declared: Any, references: References, base_url: str | None) -> dict[str, SecurityScheme]:
    """The schemes that can be read. A broken one is left out, as credentials can be given without it."""
    schemes = {}
    for name, node in mapping(declared).items():
        try:
            source = mapping(references.resolve(node))
        except BrokenReference:
            continue
        if text(source.get("type")):
            schemes[name] = _scheme(name, source, base_url)
    return schemes


def _scheme(name: str, source: dict[str, Any], base_url: str | None) -> SecurityScheme:
    kind = text(source["type"])
    if kind == "basic":
        return SecurityScheme(name, "http", scheme="basic")
    flows = mapping(source.get("flows"))
    if swagger_flow := text(source.get("flow")):
        flows = {_SWAGGER_FLOWS.get(swagger_flow, swagger_flow): source}
    metadata = text(source.get("openIdConnectUrl") or source.get("oauth2MetadataUrl")).strip()
    return SecurityScheme(
        name,
        kind,
        scheme=text(source.get("scheme")).lower() or None,
        location=text(source.get("in")) or None,
        parameter=text(source.get("name")) or None,
        flows={key: _flow(flow, base_url) for key, flow in flows.items() if isinstance(flow, dict)},
        metadata_url=absolute(metadata, base_url) if metadata else None,
    )


def _flow(source: dict[str, Any], base_url: str | None) -> Flow:
    def address(field: str) -> str | None:
        url = text(source.get(field)).strip()
        return absolute(url, base_url) if url else None

    scopes = {scope: text(meaning) for scope, meaning in mapping(source.get("scopes")).items()}
    return Flow(address("authorizationUrl"), address("tokenUrl"), address("refreshUrl"), scopes)
