"""The keywords that hold no schemas. One with a value of the wrong kind is left out: the API still checks."""

import json
import math
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from autopilot.errors import Invalid
from autopilot.schemas import check_json, pattern_keyword
from rest_tools.wire.schema.tree import Schema, compact
from rwx.openapi import fields


class Detail(IntEnum):
    """How much of what only informs is kept."""

    FULL = 0
    BRIEF = 1  # no examples, and short descriptions
    BARE = 2  # rules alone


_BRIEF_CHARACTERS = 120
_MAX_SAMPLE_CHARACTERS = 1000
_TYPES = {
    **{name: name for name in ("string", "number", "integer", "boolean", "array", "object", "null")},
    "file": "string",
}


def _is_number(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and not isinstance(value, bool)


def _is_count(value: Any) -> bool:
    return _is_number(value) and value >= 0 and value == int(value)


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_json(value: Any) -> bool:
    if isinstance(value, str):
        return True
    try:
        check_json(value, what="a value")
    except Invalid:
        return False
    return True


def _is_sample(value: Any) -> bool:
    return _is_json(value) and len(compact(value)) <= _MAX_SAMPLE_CHARACTERS


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value)) and len(set(value)) == len(value)


_IS_OF_TYPE: dict[str, Callable[[Any], bool]] = {
    "string": _is_text,
    "integer": _is_number,
    "number": _is_number,
    "boolean": lambda value: isinstance(value, bool),
}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_COUNTS = tuple(
    end + what for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")
)
_RULES: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(_BOUNDS, _is_number),
    **dict.fromkeys(_COUNTS, _is_count),
    "multipleOf": lambda value: _is_number(value) and value > 0,
    "uniqueItems": lambda value: value is True,
    "const": _is_json,
    "dependentRequired": lambda value: isinstance(value, dict) and all(map(_is_names, value.values())),
}
_HINTS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("format", "contentMediaType", "contentEncoding"), _is_text),
    "default": _is_sample,
    "deprecated": lambda value: value is True,
}
_KEPT = {
    Detail.FULL: _RULES | _HINTS | {"title": _is_text},
    Detail.BRIEF: _RULES | _HINTS,
    Detail.BARE: _RULES,
}


def plain_keywords(node: Schema, detail: Detail) -> Schema:
    schema: Schema = {}
    if kind := _type(node.get("type")):
        schema["type"] = kind
    if description := described(node.get("description"), detail):
        schema["description"] = description
    kept = _KEPT[detail]
    for key, written in node.items():
        if key in kept:
            value = _as_type(written, "number") if key in _BOUNDS + _COUNTS else written
            if kept[key](value):
                schema[key] = value
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if node.get(flag) is True and bound in schema:
            schema[flag] = schema.pop(bound)
    if "enum" in node and (choices := _choices(node["enum"], kind)):
        schema["enum"] = choices
    if isinstance(pattern := node.get("pattern"), str) and (
        keyword := pattern_keyword(_undelimited(pattern))
    ):
        schema[keyword] = _undelimited(pattern)
    if detail is Detail.FULL and (examples := _examples(node)):
        schema["examples"] = examples
    return schema


def described(text: Any, detail: Detail) -> str:
    if not isinstance(text, str) or detail is Detail.BARE:
        return ""
    if detail is Detail.FULL or len(text) <= _BRIEF_CHARACTERS:
        return text.strip()
    sentence, stop, _ = text[:_BRIEF_CHARACTERS].partition(". ")
    return sentence.strip() + ("." if stop else "…")


def _type(declared: Any) -> str | list[str] | None:
    if isinstance(declared, str):
        return _TYPES.get(declared.lower())
    if not isinstance(declared, list):
        return None
    # YAML reads the unquoted null of `type: [string, null]` as a value.
    names = ["null" if name is None else _TYPES.get(str(name), "") for name in declared]
    return list(dict.fromkeys(names)) if all(names) else None


def _choices(declared: Any, kind: str | list[str] | None) -> list[Any]:
    """An enum, in the schema's own type: `type: string, enum: [1, 2]` would otherwise allow nothing."""
    if not isinstance(declared, list):
        return []
    choices = [choice for choice in declared if _is_json(choice)]
    if not isinstance(kind, str) or kind not in _IS_OF_TYPE:
        return choices
    return [_as_type(choice, kind) for choice in choices]


def _as_type(choice: Any, kind: str) -> Any:
    if choice is None or _IS_OF_TYPE[kind](choice):
        return choice
    if kind == "string":
        return fields.text(choice) or compact(choice)
    try:
        converted = json.loads(choice)
    except (TypeError, ValueError, RecursionError):
        return choice
    return converted if _is_json(converted) else choice


def _undelimited(pattern: str) -> str:
    """`/^a$/`, pasted from JavaScript with its slashes, could match nothing."""
    return pattern[1:-1] if pattern.startswith("/^") and pattern.endswith("/") else pattern


def _examples(node: Schema) -> list[Any]:
    examples = node.get("examples")
    if not isinstance(examples, list):
        examples = [node["example"]] if "example" in node else []
    return [example for example in examples if _is_sample(example)]
