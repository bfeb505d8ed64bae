"""Stand-ins for property names that model providers refuse, such as `page[size]` and `$filter`."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

from autopilot.errors import InputRefused
from autopilot.schemas import field_name

_ACCEPTED = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_REFUSED_RUN = re.compile(r"[^a-zA-Z0-9_.-]+")
COMBINERS = ("allOf", "anyOf", "oneOf")

Schema = dict[str, Any]


class Aliases:
    """One name has one alias throughout a schema, and no alias is the name of another property in it."""

    def __init__(self, schema: Schema) -> None:
        names = set(_property_names(schema))
        self._true_names: dict[str, str] = {}
        for name in sorted(name for name in names if not _ACCEPTED.fullmatch(name)):
            alias = stem = _REFUSED_RUN.sub("_", name).strip("_")
            while not _ACCEPTED.fullmatch(alias) or alias in names or alias in self._true_names:
                alias = f"{stem[:55]}_{hashlib.sha256(ascii((name, alias)).encode()).hexdigest()[:8]}"
            self._true_names[alias] = name
        self._aliases = {name: alias for alias, name in self._true_names.items()}
        self._schema = schema if self._aliases else {}

    def of(self, name: str) -> str:
        return self._aliases.get(name, name)

    def restore(self, value: object) -> Any:
        """The input under its true names. Keys of a free-form object stay as they are."""
        return self._restore(value, [self._schema]) if self._aliases else value

    def explain(self, message: str) -> str:
        """A refusal speaks of true names, which the agent may never have seen."""
        notes = [
            f" {name} is also called {alias}." for name, alias in self._aliases.items() if name in message
        ]
        return message + "".join(notes[:3])

    def _restore(self, value: object, schemas: list[Any]) -> object:
        if not schemas or not isinstance(value, dict | list):
            return value
        forms = forms_of(schemas, self._schema)
        if isinstance(value, list):
            items = [form["items"] for form in forms if "items" in form]
            return [self._restore(item, items) for item in value]
        restored = {}
        for key, member in value.items():
            name: str = self._true_names.get(key, str(key))
            if not any(name in _members(form, "properties") for form in forms):
                name = key
            if name in restored:
                raise InputRefused(f"The input gives {field_name([name])} twice, once as {self.of(name)}.")
            inner = (
                _members(form, "properties").get(name, form.get("additionalProperties")) for form in forms
            )
            restored[name] = self._restore(member, [each for each in inner if each])
        return restored


def forms_of(schemas: list[Any], root: Schema) -> list[Schema]:
    """All the schemas that may describe one value."""
    found: dict[int, Schema] = {}
    pending = list(schemas)
    while pending:
        schema = pending.pop()
        if isinstance(schema, dict) and id(schema) not in found:
            found[id(schema)] = schema
            pending.append(target_of(schema.get("$ref"), root))
            for keyword in COMBINERS:
                pending += schema[keyword] if isinstance(schema.get(keyword), list) else ()
    return list(found.values())


def target_of(reference: object, root: Schema) -> object:
    """What a `$ref` to the root or to one of its definitions names. None for any other."""
    match reference.split("/") if isinstance(reference, str) else None:
        case ["#"]:
            return root
        case ["#", "$defs" | "definitions" as section, name]:
            return _members(root, section).get(name)
    return None


def _members(schema: Schema, keyword: str) -> Schema:
    members = schema.get(keyword)
    return members if isinstance(members, dict) else {}


def _property_names(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _members(value, "properties")
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _property_names(child)
