"""Check a parsed sidecar, ours or rwxmap's, and keep what matching needs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ada_url import URL

from rwx.errors import RwxError
from rwx.matching.paths import Segments, decoded, split
from rwx.matching.routes import Routes
from rwx.servers import template_suffix
from rwx.urls import http_url
from rwx.verdict import LETTERS, MARKERS, Letter, Marker


class Server(NamedTuple):
    site: str
    """The host and any port. For a template, the fixed suffix of the host."""

    base: Segments


def site_of(host: str) -> str:
    """`api.example.com.` and `api.example.com` are one host."""
    name, colon, port = host.partition(":")
    return name.rstrip(".") + colon + port


class Sidecar:
    def __init__(self, parsed: object, name: str) -> None:
        self._name = name
        if not isinstance(parsed, Mapping):
            raise self._bad("it is not a JSON object")
        if isinstance(parsed.get("vendor"), str):
            self._name = f"{name} ({parsed['vendor']})"
        self.routes = Routes()
        self.gate: dict[str, tuple[Letter, Marker]] = {}
        if not isinstance(parsed.get("rows"), list):
            raise self._bad('it has no "rows" list; a sidecar is the file that ends in .rwxmap.review.json')
        for number, row in enumerate(parsed["rows"], 1):
            self._add(row, number)
        self.servers = self._servers(parsed)
        self.templates = [self._template(text) for text in self._texts(parsed, "serverTemplates")]

    def _add(self, row: Any, number: int) -> None:
        if not isinstance(row, Mapping):
            raise self._bad(f"row {number} is not an object")
        for name in ("key", "method", "path"):
            if not isinstance(row.get(name), str) or row["key"] == "":
                raise self._bad(f'row {number} has no text for "{name}"')
        for name, allowed in (("letter", LETTERS), ("marker", MARKERS)):
            if row.get(name) not in allowed:
                raise self._bad(f'the "{name}" of row {number} is not one of {", ".join(allowed)}')
        key, letter = row["key"], row["letter"]
        self.routes.add(row["method"].upper(), row["path"], key, letter)
        if key not in self.gate or letter > self.gate[key][0]:
            self.gate[key] = letter, row["marker"]

    def _servers(self, parsed: Mapping[str, Any]) -> list[Server]:
        if "servers" not in parsed:
            raise self._bad('it has no "servers" list; write it again with `bnw rwx map`')
        texts = self._texts(parsed, "servers")
        if not texts:
            if not isinstance(parsed.get("vendor"), str):
                raise self._bad('it has neither "servers" nor a "vendor"')
            # A vendor may be a plain name that no call can have as its host.
            return [_server(url)] if (url := http_url(f"https://{parsed['vendor']}")) else []
        for text in texts:
            if "://" not in text or not URL.can_parse(text):
                raise self._bad(f"the server {text[:100]!r} is not an absolute URL")
        return [_server(url) for url in map(http_url, texts) if url]

    def _template(self, text: str) -> Server:
        url = template_suffix(text)
        if url is None:
            raise self._bad(f"the server template {text[:100]!r} is not like https://{{name}}.example.com")
        return _server(url)

    def _texts(self, parsed: Mapping[str, Any], name: str) -> list[str]:
        texts = parsed.get(name, [])
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise self._bad(f'"{name}" is not a list of text')
        return texts

    def _bad(self, cause: str) -> RwxError:
        return RwxError(f"{self._name} cannot be used: {cause}.", code="bad_sidecar")


def _server(url: URL) -> Server:
    return Server(site_of(url.host), decoded(split(url.pathname)))
