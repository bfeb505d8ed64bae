"""Server addresses, with variables filled in. A relative one stays so if the document has no address."""

import re
from typing import Any
from urllib.parse import urljoin, urlsplit

from rwx.openapi.fields import mapping, sequence, text, texts

_VARIABLE = re.compile(r"\{([^{}]*)\}")
_MAX_URL_LENGTH = 2048


def openapi_servers(declared: Any, document_url: str | None) -> tuple[str, ...]:
    urls = (_filled(mapping(server)) for server in sequence(declared))
    return _as_fetched([absolute(url, document_url) for url in urls if url], document_url)


def swagger_servers(raw: dict[str, Any], schemes: Any, document_url: str | None) -> tuple[str, ...]:
    base_path = text(raw.get("basePath"))
    if base_path and not base_path.startswith("/"):
        base_path = f"/{base_path}"
    origin = urlsplit(document_url or "")
    host = text(raw.get("host")).rstrip("/") or origin.netloc
    if not host:
        return (base_path,) if base_path else ()
    offered: list[str] = [scheme for scheme in ("https", "http") if scheme in texts(schemes)]
    urls = [f"{scheme}://{host}{base_path}" for scheme in offered or [origin.scheme or "https"]]
    return _as_fetched(urls, document_url)


def _as_fetched(urls: list[str], document_url: str | None) -> tuple[str, ...]:
    """A host and port that served the document over http is called so, though it also claims https."""
    origin = (document_url or "").split("/")[:3]
    twins = {url.replace("http:", "https:", 1): url for url in urls if url.split("/")[:3] == origin}
    return tuple(dict.fromkeys(twins.get(url, url) for url in urls))


def absolute(url: str, base: str | None) -> str:
    try:
        return urljoin(base or ("https:" if url.startswith("//") else ""), url)
    except ValueError:
        return url


def _filled(server: dict[str, Any]) -> str:
    variables = mapping(server.get("variables"))

    def value(match: re.Match[str]) -> str:
        variable = mapping(variables.get(match[1]))
        choices = [variable.get("default"), *sequence(variable.get("enum"))[:1]]
        return next((text(choice)[:_MAX_URL_LENGTH] for choice in choices if choice is not None), match[0])

    url = text(server.get("url")).strip()
    return _VARIABLE.sub(value, url) if len(url) <= _MAX_URL_LENGTH else ""
