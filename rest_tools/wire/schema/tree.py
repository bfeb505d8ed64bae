"""Where a JSON Schema holds other schemas."""

import json
from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]

ALTERNATIVES = ("anyOf", "oneOf")
HOLDS_ONE = frozenset(
    {
        "items",
        "contains",
        "unevaluatedItems",
        "additionalProperties",
        "unevaluatedProperties",
        "propertyNames",
    }
    | {"not", "if", "then", "else"}
)
HOLDS_LIST = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
HOLDS_MAP = frozenset({"properties", "patternProperties", "dependentSchemas", "$defs"})
HOLDS_SCHEMAS = HOLDS_ONE | HOLDS_LIST | HOLDS_MAP
# These apply to the value itself, where the others apply to its parts.
IN_PLACE = frozenset({"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"})
ANNOTATIONS = frozenset({"title", "description", "default", "examples", "deprecated"})

# Links are the only values that are not JSON, and each is written as the reference that it becomes.
compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=str).encode


def size_of(schema: Any) -> int:
    return len(compact(schema).encode())


def map_subschemas(schema: Schema, change: Callable[[Any], Any]) -> Schema:
    """A copy of the schema, with each schema directly inside it changed."""
    changed = dict(schema)
    for keyword, value in schema.items():
        if keyword in HOLDS_ONE:
            changed[keyword] = change(value)
        elif keyword in HOLDS_LIST:
            changed[keyword] = [change(member) for member in value]
        elif keyword in HOLDS_MAP:
            changed[keyword] = {name: change(member) for name, member in value.items()}
    return changed
