"""Look for the document of an API: in its catalog (RFC 9727), its Link header and the usual places."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ada_url import URL, HostType

from rwx.errors import LoadError, SignInNeeded
from rwx.openapi import DocumentError
from rwx.openapi.fields import mapping, sequence
from rwx.sources.fetching import Fetcher
from rwx.sources.spec import Spec
from rwx.urls import http_url, registered_domain, shown

REQUEST_SECONDS = 10
SEARCH_SECONDS = 60
_MAX_PAGE_BYTES = 2**20
_MAX_LINKS = 3

_USUAL_PATHS = ("/openapi.json", "/openapi.yaml", "/swagger.json")
_FRAMEWORK_PATHS = (
    *("/openapi.yml", "/swagger.yaml", "/v3/api-docs", "/swagger/v1/swagger.json"),
    *("/swagger.v1.json", "/api/spec.yaml", "/v1/__api__"),  # Gitea, Jupyter Server and Kinto
)
_DOCUMENTATION_HOSTS = ("docs", "developer", "developers")

_LINK = re.compile(r'<([^<>]*)>((?:[^<",]|"[^"]*")*+)')
_RELATION = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;]*))', re.IGNORECASE)


def discover(fetcher: Fetcher, address: URL) -> Spec | None:
    """The first candidate that is a document with operations. Raises SignInNeeded if one was locked."""
    return _Search(fetcher, address).run()


class _Search:
    def __init__(self, fetcher: Fetcher, address: URL) -> None:
        self._fetcher = fetcher
        self._address = address
        self._deadline = time.monotonic() + SEARCH_SECONDS

    def run(self) -> Spec | None:
        tried = {self._address.href}
        locked = None
        for url in self._candidates():
            if url.href in tried or self._out_of_time():
                continue
            tried.add(url.href)
            try:
                document, data = self._fetcher.document(url, REQUEST_SECONDS)
            except DocumentError as error:
                if isinstance(error, SignInNeeded) and url.origin == self._address.origin:
                    locked = locked or error
                continue
            if document.operations or document.unread_paths:
                return Spec(document, data, shown(url), shown(self._address))
        if locked:
            raise SignInNeeded(
                f"No OpenAPI document was found at {shown(self._address)}. {locked.message}", code="not_found"
            )
        return None

    def _out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    def _candidates(self) -> Iterator[URL]:
        origin = self._address.origin
        parents, domain = _parents(self._address)
        for links in (self._catalog_links, self._header_links):
            for site in (origin, *parents):
                if not self._out_of_time():
                    with suppress(LoadError):
                        yield from islice(filter(None, links(site)), _MAX_LINKS)
        base = origin + self._address.pathname.rstrip("/")
        yield from (URL(start + path) for start in (base, origin) for path in _USUAL_PATHS)
        yield from (URL(start + path) for start in (origin, base) for path in _FRAMEWORK_PATHS)
        if domain:
            for label in _DOCUMENTATION_HOSTS:
                yield from (URL(f"https://{label}.{domain}{path}") for path in _USUAL_PATHS)

    def _catalog_links(self, site: str) -> Iterator[URL | None]:
        url = URL(f"{site}/.well-known/api-catalog")
        url, answer = self._fetcher.request("GET", url, REQUEST_SECONDS, _MAX_PAGE_BYTES)
        if answer.status == 200:
            yield from (http_url(href, url.href) for href in _service_descriptions(answer.body))

    def _header_links(self, site: str) -> Iterator[URL | None]:
        url, answer = self._fetcher.request("HEAD", URL(site), REQUEST_SECONDS, _MAX_PAGE_BYTES)
        if answer.status >= 400:
            url, answer = self._fetcher.request("GET", URL(site), REQUEST_SECONDS, _MAX_PAGE_BYTES)
        for href, parameters in _LINK.findall(answer.headers.get("link", "")):
            relation = _RELATION.search(parameters)
            if relation and "service-desc" in (relation[1] or relation[2] or "").lower().split():
                yield http_url(href, url.href)


def _parents(address: URL) -> tuple[list[str], str | None]:
    """The sites above a host, and its registered domain. Above that, sites belong to strangers."""
    host = address.hostname.rstrip(".")
    if address.host_type != HostType.DEFAULT or host.endswith(".localhost"):
        return [], None
    domain = registered_domain(host)
    if domain is None:
        return [], None
    depth = host.count(".") - domain.count(".")
    return [f"https://{host.split('.', cut)[-1]}" for cut in range(1, depth + 1)], domain


def _service_descriptions(catalog: bytes) -> Iterator[str]:
    try:
        parsed: Any = json.loads(catalog)
    except (ValueError, RecursionError):
        return
    for context in (*sequence(mapping(parsed).get("linkset")), *sequence(parsed), parsed):
        links = mapping(context).get("service-desc")
        for link in links if isinstance(links, list) else [links]:
            if isinstance(href := mapping(link).get("href"), str):
                yield href
