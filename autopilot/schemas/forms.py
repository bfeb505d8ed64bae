"""Finds the parts of a published schema that describe one value."""

from collections.abc import Iterable
from typing import Any

Schema = dict[str, Any]
COMBINERS = ("allOf", "anyOf", "oneOf")


def forms_of(schemas: Iterable[Any], root: Schema) -> list[Schema]:
    """The schemas, with all that they refer to or are composed of."""
    found: dict[int, Schema] = {}
    pending = list(schemas)
    while pending:
        schema = pending.pop()
        if isinstance(schema, dict) and id(schema) not in found:
            found[id(schema)] = schema
            pending += [target_of(schema.get("$ref"), root), schema.get("then"), schema.get("else")]
            for keyword in COMBINERS:
                pending += schema[keyword] if isinstance(schema.get(keyword), list) else ()
    return list(found.values())


def target_of(reference: object, root: Schema) -> object:
    """What a `$ref` that is a pointer into the schema names. None for any other."""
    start, *steps = str(reference).split("/")
    node: object = root if start == "#" else None
    for step in steps:
        node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
    return node
