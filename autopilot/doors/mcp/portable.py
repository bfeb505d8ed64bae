"""An input schema in the plain form that model providers accept. One bad schema makes them refuse all tools.

The portable form admits at least what the true schema does. The true one is still enforced at each call.
"""

import re
from typing import Any

from jsonschema import Draft202012Validator

from autopilot.doors.mcp.aliases import Aliases
from autopilot.schemas import pattern_keyword
from autopilot.schemas.forms import COMBINERS, Schema, target_of

_COPIED = frozenset({
    "type", "enum", "const", "title", "description", "default", "examples", "format", "deprecated",
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
    "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "contentEncoding",
    "contentMediaType",
})  # fmt: skip
_DEFINITION = re.compile(r"#(?:/(?:\$defs|definitions)/[^/]*)?")  # Other places move in the portable form.
_METASCHEMA = Draft202012Validator(Draft202012Validator.META_SCHEMA)


class _NotPortable(Exception):
    pass


def portable_schema(schema: Schema, aliases: Aliases) -> Schema | None:
    """None if there is no such form. The schema may be anyone's, and need not be valid."""
    if schema.get("type", "object") != "object" or schema.keys() & {*COMBINERS, "$ref", "enum"}:
        return None
    converter = _Converter(schema, aliases)
    try:
        portable = {"type": "object", "properties": {}, **converter.convert(schema)}
        for section in ("$defs", "definitions"):
            if section in schema:
                portable[section] = {
                    name: converter.convert(each) for name, each in _checked(schema[section], dict).items()
                }
    except _NotPortable:
        return None
    return portable if _METASCHEMA.is_valid(portable) else None


class _Converter:
    def __init__(self, root: Schema, aliases: Aliases) -> None:
        self._root = root
        self._aliases = aliases

    def convert(self, schema: object) -> Schema:
        if isinstance(schema, bool):
            return {}
        source: Schema = _checked(schema, dict)
        plain = {keyword: value for keyword, value in source.items() if keyword in _COPIED}
        for keyword in ("exclusiveMinimum", "exclusiveMaximum"):
            if isinstance(plain.get(keyword), bool):
                del plain[keyword]
        if source.get("nullable") is True and isinstance(plain.get("type"), str) and plain["type"] != "null":
            plain["type"] = [plain["type"], "null"]
        if isinstance(source.get("pattern"), str) and pattern_keyword(source["pattern"]) == "pattern":
            plain["pattern"] = source["pattern"]
        if "$ref" in source:
            if (
                not _DEFINITION.fullmatch(str(source["$ref"]))
                or target_of(source["$ref"], self._root) is None
            ):
                raise _NotPortable
            plain["$ref"] = source["$ref"]
        return plain | self._object(source) | self._array(source) | self._combined(source)

    def _object(self, source: Schema) -> Schema:
        plain: Schema = {}
        if "properties" in source:
            members = _checked(source["properties"], dict).items()
            plain["properties"] = {self._aliases.of(name): self.convert(each) for name, each in members}
        if "required" in source:
            names = _checked(source["required"], list)
            plain["required"] = [self._aliases.of(_checked(name, str)) for name in names]
        # Without the patterns, which we drop, this would also bind the names that they match.
        if "additionalProperties" in source and "patternProperties" not in source:
            others = source["additionalProperties"]
            plain["additionalProperties"] = others if isinstance(others, bool) else self.convert(others)
        return plain

    def _array(self, source: Schema) -> Schema:
        kind, items = source.get("type"), source.get("items")
        if isinstance(items, dict) and "prefixItems" not in source:
            return {"items": self.convert(items)}
        return {"items": {}} if kind == "array" or (isinstance(kind, list) and "array" in kind) else {}

    def _combined(self, source: Schema) -> Schema:
        # Loosened alternatives may overlap, so "exactly one of" becomes "any of".
        return {
            "anyOf" if keyword == "oneOf" else keyword: [
                self.convert(each) for each in _checked(source[keyword], list)
            ]
            for keyword in COMBINERS
            if keyword in source
        }


def _checked(value: object, kind: type) -> Any:
    if not isinstance(value, kind):
        raise _NotPortable
    return value
