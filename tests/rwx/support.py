"""Small documents, a loopback site and a client that opens no socket."""

import json

from rwx.http import PlainAnswer
from tests.support.upstream import Upstream


def api(*operations, **top):
    """A document from lines such as "POST /pets createPet", where the name is optional."""
    paths = {}
    for line in operations:
        method, path, *name = line.split()
        paths.setdefault(path, {})[method.lower()] = {"operationId": name[0]} if name else {}
    servers = [{"url": "https://api.shop.test/v1"}]
    return {
        "openapi": "3.0.3",
        "info": {"title": "Shop", "version": "1"},
        "servers": servers,
        "paths": paths,
    } | top


def page(body=b"", status=200, **headers):
    return PlainAnswer(status, headers, body if isinstance(body, bytes) else json.dumps(body).encode())


class FakeWeb:
    """A client that answers from a table of URLs, and 404 for the rest."""

    def __init__(self, pages):
        self.pages = pages
        self.visited = []

    def __call__(self, method, url, **_options):
        self.visited.append(url)
        answer = self.pages.get(f"{method} {url}") or self.pages.get(url) or page(status=404)
        if isinstance(answer, Exception):
            raise answer
        return answer


def site(respond):
    """A loopback server that answers with `respond(seen) -> page`."""

    def answer(seen):
        found = respond(seen)
        return found.status, found.body, found.headers

    return Upstream(answer)


def static_site(pages):
    return site(lambda seen: pages.get(seen.target) or page(status=404))
