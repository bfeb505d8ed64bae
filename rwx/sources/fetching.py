"""Requests that start from one address, and may be led elsewhere by redirects and links."""

import re

from ada_url import URL, HostType

from rwx.errors import LoadError, SignInNeeded
from rwx.http import Answer, Client
from rwx.openapi import MAX_DOCUMENT_BYTES, Document, read_document
from rwx.urls import http_url, shown

DOCUMENT_SECONDS = 30
MAX_REDIRECTS = 5
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_ACCEPT = "application/json, application/yaml, application/linkset+json, */*;q=0.5"
_SIGN_IN = re.compile(r"log[-_]?[io]n|sign[-_]?in|auth|sso", re.IGNORECASE)


def _is_page(answer: Answer) -> bool:
    return answer.body.lstrip().startswith(b"<")


class Fetcher:
    def __init__(self, client: Client, start: URL) -> None:
        self._client = client
        self._start = start

    def document(self, url: URL, timeout: float) -> tuple[Document, bytes]:
        final, data = self.file(url, timeout)
        return read_document(data, url=shown(final)), data

    def file(self, url: URL, timeout: float) -> tuple[URL, bytes]:
        final, answer = self.request("GET", url, timeout, MAX_DOCUMENT_BYTES)
        if answer.status != 200:
            kind = SignInNeeded if answer.status in (401, 403) else LoadError
            raise kind(f"{shown(final)} answered {answer.status}.")
        if shown(final) != shown(url) and _SIGN_IN.search(shown(final)) and _is_page(answer):
            raise SignInNeeded(
                f"{shown(url)} redirects to the sign-in page {shown(final)}.", code="not_openapi"
            )
        return final, answer.body

    def request(self, method: str, url: URL, timeout: float, max_bytes: int) -> tuple[URL, Answer]:
        """The answer at the end of any redirects, with the URL that gave it."""
        first = url
        for _ in range(MAX_REDIRECTS + 1):
            answer = self._send(method, url, timeout, max_bytes)
            if answer.status not in _REDIRECTS:
                return url, answer
            target = http_url(answer.headers.get("location", "about:blank"), url.href)
            if target is None:
                raise LoadError(f"{shown(url)} redirects to something that is not an http or https URL.")
            url = target
        raise LoadError(f"{shown(first)} redirects more than {MAX_REDIRECTS} times.")

    def _send(self, method: str, url: URL, timeout: float, max_bytes: int) -> Answer:
        if not self._may_visit(url):
            raise LoadError(
                f"{shown(self._start)} leads to {shown(url)}, which is not followed: "
                "another host must be a public name, reached by https.",
                code="address_refused",
            )
        target = url.href.partition("#")[0]
        try:
            return self._client(
                method, target, timeout=timeout, headers={"Accept": _ACCEPT}, body=None, max_bytes=max_bytes
            )
        except LoadError:
            raise
        except Exception as error:  # The client is the caller's, and so are its exceptions.
            raise LoadError(f"Could not fetch {shown(url)}: {error}", code="unreachable") from error

    def _may_visit(self, url: URL) -> bool:
        """The person chose the start. Any other host is a server's choice, and must not be a local one."""
        if url.hostname == self._start.hostname:
            return url.protocol in ("https:", self._start.protocol)
        name = url.hostname.rstrip(".")
        public = url.host_type == HostType.DEFAULT and "." in name and not name.endswith(".localhost")
        return public and url.protocol == "https:"
