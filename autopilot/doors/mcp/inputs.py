"""A tool's input as agents are told of it, and as they really send it."""

from typing import Any

from autopilot.doors.mcp.aliases import Aliases
from autopilot.errors import InputRefused
from autopilot.schemas import InputValidator, field_name
from autopilot.schemas.forms import Schema, forms_of

_IMPLIED_TYPES = {"properties": "object", "required": "object", "items": "array"}


class Inputs:
    def __init__(self, schema: Schema, *, has_json_body: bool) -> None:
        self._types = _missing_types(schema, has_json_body)
        typed = {name: schema["properties"][name] | types for name, types in self._types.items()}
        self.published = schema | {"properties": schema["properties"] | typed} if typed else schema
        """With a type for each field that lacks one: some clients send such a field as JSON text."""
        self.aliases = Aliases(schema)
        self._validator = InputValidator(schema)

    def meant_by(self, arguments: dict[str, Any]) -> object:
        given = self.aliases.restore(arguments)
        given = given | {name: self._parsed(name, given[name]) for name in self._types.keys() & given.keys()}
        mended = self._validator.mend(given)
        restored = given if mended is given else self.aliases.restore(mended)  # JSON text may hold aliases.
        return mended if restored is mended else self._validator.mend(restored)

    def _parsed(self, name: str, value: object) -> object:
        if not (isinstance(value, str) and value.lstrip().startswith(("{", "["))):
            return value
        parsed = InputValidator(self._types[name]).mend(value)
        if parsed is value:
            raise InputRefused(
                f"The input's {field_name([name])} came as text, and is not the JSON it needs."
            )
        return self.aliases.restore({name: parsed})[name]


def _missing_types(schema: Schema, has_json_body: bool) -> dict[str, Schema]:
    missing: dict[str, Schema] = {}
    fields = schema.get("properties")
    for name, field in fields.items() if isinstance(fields, dict) else ():
        keywords = {keyword for form in forms_of([field], schema) for keyword in form}
        if not isinstance(field, dict) or keywords & {"type", "enum", "const"}:
            continue
        implied = {kind for keyword, kind in _IMPLIED_TYPES.items() if keyword in keywords}
        if len(implied) == 1:
            missing[name] = {"type": implied.pop()}
        elif implied or (has_json_body and name == "body"):
            missing[name] = {"type": ["object", "array"]}
    return missing
