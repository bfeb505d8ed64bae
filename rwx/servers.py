"""The servers of a document, written as sidecars have them."""

import re
from typing import Any

from ada_url import URL

from rwx.openapi.fields import mapping, sequence, text, texts
from rwx.urls import http_url

_VARIABLE = re.compile(r"\{([^{}]*)\}")
_TEMPLATE = re.compile(r"(https?://)((?:\{[^{}/]+\}\.)++)([^{}/\\@?#]+)(/[^?#]*)?", re.IGNORECASE)
_MAX_URL_LENGTH = 2048


def servers_of(raw: dict[str, Any], base: str | None) -> list[str]:
    """The top-level servers as absolute URLs. Without a `base`, relative ones are left out."""
    if not isinstance(raw.get("servers"), list):
        return _swagger_server(raw)
    urls = (_filled(url, variables) for url, variables in _declared(raw))
    return list(dict.fromkeys(URL(url, base).href for url in urls if URL.can_parse(url, base)))


def templates_of(raw: dict[str, Any]) -> list[str]:
    """The servers whose host is variable labels over a fixed suffix, with the rest filled in."""
    templates = []
    for url, variables in _declared(raw):
        if match := _TEMPLATE.fullmatch(url):
            templates.append(match[1] + match[2] + match[3] + _filled(match[4] or "", variables))
    return [template for template in dict.fromkeys(templates) if template_suffix(template)]


def template_suffix(template: str) -> URL | None:
    """`https://{region}.example.com/v1` without its variable labels, or None if it is no such template."""
    match = _TEMPLATE.fullmatch(template)
    url = http_url(match[1] + match[3] + (match[4] or "")) if match else None
    return url if url and "." in url.hostname.strip(".") else None


def _declared(raw: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    servers = [mapping(server) for server in sequence(raw.get("servers"))]
    return [
        (server["url"].strip(), mapping(server.get("variables")))
        for server in servers
        if isinstance(server.get("url"), str) and len(server["url"]) <= _MAX_URL_LENGTH
    ]


def _filled(url: str, variables: dict[str, Any]) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in variables:
            return match[0]
        variable = mapping(variables[match[1]])
        choices = [variable.get("default"), *sequence(variable.get("enum"))[:1], match[1]]
        return next(text(choice) for choice in choices if choice is not None)[:_MAX_URL_LENGTH]

    return _VARIABLE.sub(value, url)


def _swagger_server(raw: dict[str, Any]) -> list[str]:
    scheme = next(iter(texts(raw.get("schemes"))), "https")
    server = f"{scheme}://{text(raw.get('host'))}{text(raw.get('basePath'))}"
    return [server] if text(raw.get("host")) and URL.can_parse(server) else []
