"""Ways round a document that is wrong: query parameters that it omits, and a body that it misdescribes."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rest_tools.wire import media
from rest_tools.wire.errors import refusing
from rest_tools.wire.schema import Field, shapes_of
from rest_tools.wire.styles import Pair, bounded, escape_all, named_pairs
from rest_tools.wire.taken_names import TakenNames
from rest_tools.wire.urls import path_of
from rwx.openapi import Body, Content, Document, Operation

_PLAIN = ["string", "number", "boolean"]
EXTRA_QUERY = Field(
    "query",
    {"type": "object", "additionalProperties": {"type": [*_PLAIN, "array"], "items": {"type": _PLAIN}}},
    required=False,
    description="Further query parameters, by name. A list repeats its parameter.",
)
ANY_BODY = Body(False, 'JSON, or a file as {"content_type": ..., "base64": ...}.', (Content(media.JSON),))


def unchecked(field: Field, types: list[str]) -> Field:
    """The document's schema stays as a hint, beside an alternative that takes anything."""
    return replace(field, schema={"type": types, "anyOf": [field.schema or {}, {}]})


def extra_pairs(parameters: Mapping[str, Any], taken: TakenNames) -> list[Pair]:
    with refusing(EXTRA_QUERY.name):
        for name, _ in bounded(parameters.items()):
            taken.refuse(name)
        return named_pairs(EXTRA_QUERY.name, dict(parameters), "form", True, escape_all)


def declared_names(document: Document, key: str) -> Iterator[str]:
    """Of every location, since many frameworks merge the path, the query and the body into one."""
    operation = document.operation(key)  # As written: the sender may have taken its token's fields out.
    assert operation is not None
    yield from (parameter.name for parameter in operation.parameters)
    for content in operation.body.contents if operation.body else ():
        yield from shapes_of(document).properties(content.schema)
    yield "access_token"  # RFC 6750's place for a bearer token
    yield from (scheme.parameter for scheme in document.security_schemes.values() if scheme.parameter)
    for other in document.operations:
        yield from _selectors(other, operation)


def _selectors(other: Operation, own: Operation) -> list[str]:
    """The names that choose among operations of one path, as `acl` does in `/{bucket}?acl`."""
    names = re.findall(r"[?#&]([^=&#{}]+)", other.path)
    return names if names and path_of(other.path) == path_of(own.path) else []
