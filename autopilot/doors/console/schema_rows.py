"""A tool's input schema as a table of fields, and as a first input to try."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from autopilot.doors.console.payloads import excerpt, indented
from autopilot.text import shorten

MAX_ROWS = 300
_MAX_DEPTH = 6
_RULES = {
    "format": "",
    "default": "default ",
    "const": "always ",
    "minimum": "at least ",
    "maximum": "at most ",
    "exclusiveMinimum": "above ",
    "exclusiveMaximum": "below ",
    "minLength": "length from ",
    "maxLength": "length up to ",
    "minItems": "items from ",
    "maxItems": "items up to ",
    "pattern": "matches ",
}
_BLANKS: dict[str, object] = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}

Schema = dict[str, Any]


@dataclass(frozen=True)
class Field:
    name: str
    depth: int
    type: str
    required: bool
    description: str
    rules: list[str]
    choices: list[str]


def shown(schema: Schema) -> dict[str, object]:
    """The context of console/parts/schema.html."""
    fields = list(islice(_members(_resolved(schema, schema), schema, 0, ()), MAX_ROWS))
    return {"fields": fields, "more_fields": len(fields) == MAX_ROWS, "schema": excerpt(indented(schema))}


def example_of(schema: Schema) -> object:
    """The required fields, each with the schema's own example or else a blank."""
    budget = iter(range(MAX_ROWS))

    def example(part: object, depth: int) -> object:
        node = _resolved(part, schema)
        for given in (
            node.get("examples"),
            node.get("enum"),
            [node[k] for k in ("const", "default") if k in node],
        ):
            if isinstance(given, list) and given:
                return given[0]
        first = _type(node, schema).split(" ")[0]
        if first == "array" and node.get("minItems") and depth < _MAX_DEPTH:
            return [example(node.get("items"), depth + 1)]
        if first in _BLANKS:
            return node.get("minimum", _BLANKS[first])
        if depth < _MAX_DEPTH and (options := _options(node)) and not node.get("properties"):
            return example(options[0], depth + 1)
        wanted = zip(_required(node) if depth < _MAX_DEPTH else (), budget, strict=False)
        return {name: example(_properties(node).get(name), depth + 1) for name, _ in wanted}

    return example(schema, 0)


def _members(node: Schema, root: Schema, depth: int, above: tuple[object, ...]) -> Iterator[Field]:
    if depth >= _MAX_DEPTH:
        return
    if "items" in node:
        node = _resolved(node["items"], root)
    if (identity := node.get("$ref")) and identity in above:
        return
    required = _required(node)
    named = sorted(_properties(node).items(), key=lambda each: each[0] not in required)
    options = [(f"option {number}", each) for number, each in enumerate(_options(node), 1)]
    for name, part in named + [each for each in options if _properties(_resolved(each[1], root))]:
        child = _resolved(part, root)
        choices = child.get("enum")
        yield Field(
            name,
            depth,
            _type(child, root),
            name in required,
            shorten(str(child.get("description", "")), 400),
            [words + _literal(child[keyword]) for keyword, words in _RULES.items() if keyword in child],
            [_literal(each) for each in choices[:30]] if isinstance(choices, list) else [],
        )
        yield from _members(child, root, depth + 1, (*above, identity))


def _resolved(part: object, root: Schema, depth: int = 0) -> Schema:
    """With its `$ref` and its `allOf` folded in. For reading only: the validator has the last word."""
    if not isinstance(part, dict) or depth > 2:
        return {}
    others = list(part["allOf"][:20]) if isinstance(part.get("allOf"), list) else []
    if str(part.get("$ref")).startswith("#/$defs/") and isinstance(root.get("$defs"), dict):
        others.append(root["$defs"].get(part["$ref"].removeprefix("#/$defs/")))
    node = dict(part)
    for other in (_resolved(each, root, depth + 1) for each in others):
        merged = {
            "properties": _properties(other) | _properties(node),
            "required": _required(other) + _required(node),
        }
        node = other | node | merged
    return node


def _type(node: Schema, root: Schema) -> str:
    kinds = _stated_types(node) or [
        kind for option in _options(node) for kind in _stated_types(_resolved(option, root))
    ]
    if kinds == ["array"] and (items := _stated_types(_resolved(node.get("items"), root))):
        return f"array of {' or '.join(items)}"
    return " or ".join(dict.fromkeys(kinds)) or "any"


def _stated_types(node: Schema) -> list[str]:
    stated = node.get("type") or ("object" if node.get("properties") else [])
    return [str(each) for each in stated] if isinstance(stated, list) else [str(stated)]


def _properties(node: Schema) -> Schema:
    properties = node.get("properties")
    return properties if isinstance(properties, dict) else {}


def _required(node: Schema) -> list[str]:
    required = node.get("required")
    return [str(each) for each in required] if isinstance(required, list) else []


def _options(node: Schema) -> list[object]:
    options = node.get("oneOf") or node.get("anyOf")
    return options if isinstance(options, list) else []


def _literal(value: object) -> str:
    return shorten(value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False), 80)
