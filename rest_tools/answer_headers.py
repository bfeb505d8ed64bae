"""Which of an answer's headers a caller is given."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache

from autopilot.net import redact
from rest_tools.documents.store import load_document
from rwx.openapi import BrokenReference
from rwx.openapi.fields import mapping

_ALWAYS = {"content-type", "content-disposition", "content-encoding", "location", "retry-after", "etag"}
_PAGING = r"pages?|paging|pagination|cursor|next|prev|previous|continuation|marker|offset|more|range"
_TELLING = re.compile(
    rf"(^|[-_])({_PAGING}|links?|totals?|count|records|quota|retry|poll|location)($|[-_])"
    r"|rate-?limit|call-limit|hasmore|total(count|pages)|next(page|cursor|link|token)|operation|async"
)
_CREDENTIAL = re.compile(r"cookie|authoriz|authenticat|secret|passw|credential|session|[cx]srf|jwt|signature")
_TOKEN = re.compile(r"token|key|auth($|[-_])")
_NO_CREDENTIAL = re.compile(r"page|paging|cursor|continuation|next|rate-?limit")  # As in X-Next-Page-Token.


def passed_headers(
    headers: Mapping[str, str], chosen: Collection[str], declared: Collection[str], secrets: Collection[str]
) -> dict[str, str]:
    """`chosen` are the owner's, and `declared` the document's."""
    names = [
        name
        for name in headers
        if name in _ALWAYS or name in chosen or (_may_pass(name) and (name in declared or _tells(name)))
    ]
    return dict(zip(names, redact([headers[name] for name in names], secrets), strict=True))


@lru_cache(maxsize=2048)
def declared_headers(document_hash: str, key: str) -> frozenset[str]:
    document = load_document(document_hash)
    operation = document.operation(key)
    names: set[str] = set()
    for response in mapping(operation.source.get("responses") if operation else None).values():
        with suppress(BrokenReference):
            names.update(map(str.lower, mapping(mapping(document.resolve(response)).get("headers"))))
    return frozenset(names - {"content-length"})  # That may be of the compressed body.


@lru_cache(maxsize=1024)
def _tells(name: str) -> bool:
    return _TELLING.search(name) is not None


@lru_cache(maxsize=1024)
def _may_pass(name: str) -> bool:
    return not _CREDENTIAL.search(name) and not (_TOKEN.search(name) and not _NO_CREDENTIAL.search(name))
