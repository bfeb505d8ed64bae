"""Pins an operation by what its document wrote, so that a better converter never stops a shared tool.

Stored fingerprints are compared with these: any change to what goes in needs a new version prefix.
"""

import hashlib
import json
import weakref
from collections.abc import Iterator
from typing import Any

from rest_tools.wire.schema.work import spend
from rwx.openapi import BrokenReference, Document, Operation

# Of responses only the media types count, which choose the Accept: the node passes on whatever comes.
_OWN_FIELDS = ("operationId", "summary", "description", "deprecated", "parameters", "requestBody")
_INHERITED_FIELDS = ("servers", "schemes", "host", "basePath", "consumes", "security")
_WRITTEN_FIELDS = frozenset({*_OWN_FIELDS, *_INHERITED_FIELDS, "pathParameters"})

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
_Summary = tuple[str, set[str]]  # a value's digest, and the references in it
_digests: weakref.WeakKeyDictionary[Document, dict[str, str]] = weakref.WeakKeyDictionary()
# Many operations can share one large field. The document holds each, so no id is used again.
_summaries: weakref.WeakKeyDictionary[Document, dict[int, _Summary]] = weakref.WeakKeyDictionary()


def fingerprint(document: Document, operation: Operation) -> str:
    source = pinned_source(document, operation)
    summaries, known = _summaries.setdefault(document, {}), _digests.setdefault(document, {})
    referred: set[str] = set()
    for name in _WRITTEN_FIELDS & source.keys():
        value = source[name]
        if id(value) not in summaries:
            summaries[id(value)] = _digest(value), _references(value)
        source[name], found = summaries[id(value)]
        referred |= found
    references = sorted(referred | _references(source))
    spend(len(references))
    for reference in references:
        if reference not in known:
            _digest_all_from(document, reference, known)
    return f"v1:{_digest([source, [known[reference] for reference in references]])}"


def pinned_source(document: Document, operation: Operation) -> dict[str, Any]:
    """What a fingerprint covers, before references are followed."""
    source = {name: operation.source[name] for name in _OWN_FIELDS if name in operation.source}
    for owner in (document.raw, operation.path_item, operation.source):
        source |= {name: owner[name] for name in _INHERITED_FIELDS if name in owner}
    components = document.raw.get("components")
    schemes = components.get("securitySchemes") if isinstance(components, dict) else None
    schemes = document.raw.get("securityDefinitions") or schemes
    used = {name for requirement in operation.security for name in requirement}
    return source | {
        "openapi": list(document.openapi),
        "operation": operation.key,
        "produces": operation.produces,
        "pathParameters": operation.path_item.get("parameters"),
        "securitySchemes": {name: schemes.get(name) for name in used} if isinstance(schemes, dict) else {},
    }


def _digest(value: Any) -> str:
    return hashlib.sha256(_canonical(value).encode()).hexdigest()


def _references(value: Any) -> set[str]:
    found = set()
    pending = [value]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            if isinstance(node.get("$ref"), str):
                found.add(node["$ref"])
            pending += node.values()
        elif isinstance(node, list):
            pending += node
    return found


def _target(document: Document, reference: str) -> Any:
    try:
        return document.lookup(reference)
    except BrokenReference:
        return None


def _digest_all_from(document: Document, start: str, known: dict[str, str]) -> None:
    """Gives each reference a digest of all that it leads to, visiting each once in a document's life.

    References that lead to one another share a digest. Tarjan's algorithm finds those groups.
    """
    edges: dict[str, set[str]] = {}
    position: dict[str, int] = {}
    lowest: dict[str, int] = {}
    open_references: list[str] = []
    walk: list[tuple[str, Iterator[str]]] = []
    found: dict[str, str] = {}

    def enter(reference: str) -> None:
        position[reference] = lowest[reference] = len(open_references)
        open_references.append(reference)
        edges[reference] = _references(_target(document, reference))
        walk.append((reference, iter(edges[reference])))

    enter(start)
    while walk:
        reference, onward = walk[-1]
        following = next(onward, None)
        if following is None:
            walk.pop()
            if lowest[reference] < position[reference]:
                lowest[walk[-1][0]] = min(lowest[walk[-1][0]], lowest[reference])
                continue
            group = {member: _target(document, member) for member in open_references[position[reference] :]}
            del open_references[position[reference] :]
            beyond = {other for member in group for other in edges[member] if other not in group}
            found |= dict.fromkeys(
                group, _digest([group, {key: found.get(key) or known[key] for key in beyond}])
            )
        elif following in position:
            if following not in found:
                lowest[reference] = min(lowest[reference], position[following])
        elif following not in known:
            enter(following)
    # All at once, so that another thread never sees half of a group.
    known.update(found)
