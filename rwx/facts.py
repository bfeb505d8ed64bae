"""What the rules and the models may know about one operation."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rwx.inputs import Field, fields_of
from rwx.openapi import BrokenReference, Document, Operation
from rwx.openapi.fields import mapping, sequence
from rwx.words import stem, words_of

_MAX_NAMES = 30


@dataclass(frozen=True, slots=True)
class Facts:
    method: str
    path: str
    operation_id: str = ""
    summary: str = ""
    description: str = ""
    hints: tuple[str, ...] = ()
    """What the document says beyond the text, such as `field:password` or `answer:202`."""

    fields: tuple[Field, ...] = ()

    @classmethod
    def of(
        cls, operation: Operation, hints: tuple[str, ...] = (), document: Document | None = None
    ) -> "Facts":
        name, fields = operation.operation_id or "", fields_of(document, operation)
        return cls(
            operation.method, operation.path, name, operation.summary, operation.description, hints, fields
        )


def facts_in(document: Document) -> dict[str, Facts]:
    """The facts of each operation, by its key."""
    siblings: defaultdict[str, set[str]] = defaultdict(set)
    for operation in document.operations:
        path = operation.path.rstrip("/")
        siblings[path].add(f"sibling:{operation.method}")
        if path.endswith("}"):
            siblings[path.rpartition("/")[0]].add(f"child:{operation.method}")
    facts = {}
    for operation in document.operations:
        hints = (*sorted(siblings[operation.path.rstrip("/")]), *_hints(document, operation))
        facts[operation.key] = Facts.of(operation, tuple(dict.fromkeys(hints)), document)
    return facts


def _hints(document: Document, operation: Operation) -> Iterator[str]:
    for status in mapping(operation.source.get("responses")):
        if str(status) in ("201", "202", "204"):
            yield f"answer:{status}"
    scopes = (scope for needed in operation.security for scopes in needed.values() for scope in scopes)
    for scope in islice(scopes, _MAX_NAMES):
        yield from (f"scope:{word}" for word in words_of(scope)[-2:])
    names = [parameter.name for parameter in operation.parameters if parameter.location == "query"]
    if operation.body is None:
        yield "body:none"
    elif operation.body.contents:
        names += _field_names(document, operation.body.contents[0].schema)
    for name in names[:_MAX_NAMES]:
        yield from (f"field:{stem(word)}" for word in words_of(name)[-1:])


def _field_names(document: Document, schema: Any) -> list[str]:
    try:
        schema = mapping(document.resolve(schema))
        parts = [mapping(document.resolve(part)) for part in sequence(schema.get("allOf"))[:_MAX_NAMES]]
    except BrokenReference:
        return []
    return [
        str(name) for part in (schema, *parts) for name in islice(mapping(part.get("properties")), _MAX_NAMES)
    ]
