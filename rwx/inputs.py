"""The arguments of an operation and the fields of its answer, as far as they tell what it does."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from rwx.openapi import BrokenReference, Document, Operation
from rwx.openapi.fields import mapping, sequence

# A batch's `op` lies at `requests[].op`. The bounds keep a huge or circular schema cheap.
_DEPTH = 2
_MAX_SCHEMAS = 300
_MAX_VALUES = 100


class Field(NamedTuple):
    name: str
    place: str
    """path, query, body or answer; `item` is in a list in the body, and `nested` in an object there."""

    required: bool = False
    values: tuple[str, ...] = ()
    """Its choices, where the document lists them."""


def fields_of(document: Document | None, operation: Operation) -> tuple[Field, ...]:
    """Without the `document`, what lies behind a `$ref` is not seen."""
    fields = [
        Field(each.name, each.location, each.required, _values(document, each.schema))
        for each in operation.parameters
        if each.location in ("path", "query")
    ]
    if operation.body and operation.body.contents:
        fields += _properties(document, operation.body.contents[0].schema, "body", _DEPTH)
    if operation.method == "GET":
        responses = mapping(operation.source.get("responses"))
        answer = _resolved(document, responses.get("200"))
        content = mapping(next(iter(mapping(answer.get("content")).values()), answer))
        fields += _properties(document, content.get("schema"), "answer", 1)
    return tuple(dict.fromkeys(fields))


def _properties(document: Document | None, schema: Any, place: str, depth: int) -> Iterator[Field]:
    pending = deque([(schema, place, depth)])
    for _ in range(_MAX_SCHEMAS):
        if not pending:
            return
        schema, place, depth = pending.popleft()
        schema = _resolved(document, schema)
        pending += ((part, place, depth) for part in _parts(schema))
        if "items" in schema:
            pending.append((schema["items"], place if place == "answer" else "item", depth))
        for name, inner in islice(mapping(schema.get("properties")).items(), _MAX_VALUES):
            if place == "answer" or not _resolved(document, inner).get("readOnly"):
                required = name in sequence(schema.get("required"))
                yield Field(str(name), place, required, _values(document, inner))
                if depth > 1:
                    pending.append((inner, "nested", depth - 1))


def _values(document: Document | None, schema: Any) -> tuple[str, ...]:
    schema = _resolved(document, schema)
    parts = [schema, *(_resolved(document, part) for part in _parts(schema))]
    listed = (value for part in parts for value in (*sequence(part.get("enum")), part.get("const")))
    return tuple(islice((value for value in listed if isinstance(value, str)), _MAX_VALUES))


def _parts(schema: dict[str, Any]) -> list[Any]:
    return [part for key in ("allOf", "oneOf", "anyOf") for part in sequence(schema.get(key))[:_MAX_VALUES]]


def _resolved(document: Document | None, schema: Any) -> dict[str, Any]:
    try:
        return mapping(document.resolve(schema) if document else schema)
    except BrokenReference:
        return {}
