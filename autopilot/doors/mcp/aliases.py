"""Stand-ins for property names that model providers refuse, such as `page[size]` and `$filter`."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

from autopilot.errors import InputRefused
from autopilot.schemas import field_name
from autopilot.schemas.forms import Schema, forms_of

_ACCEPTED = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_REFUSED_RUN = re.compile(r"[^a-zA-Z0-9_.-]+")
_UNDECLARED = ("additionalProperties", "items")
_Below = tuple[dict[str, list[Any]], list[Any], list[Any]]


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
        self._known: dict[frozenset[int], _Below] = {}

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
        declared, others, items = self._below(schemas)
        if isinstance(value, list):
            return [self._restore(item, items) for item in value]
        restored = {}
        for key, member in value.items():
            name = self._true_names[key] if self._true_names.get(key) in declared else key
            if name in restored:
                raise InputRefused(f"The input gives {field_name([name])} twice, once as {self.of(name)}.")
            restored[name] = self._restore(member, declared.get(name, others))
        return restored

    def _below(self, schemas: list[Any]) -> _Below:
        """The schemas of each declared member, of other members, and of items."""
        if (key := frozenset(map(id, schemas))) not in self._known:
            forms = forms_of(schemas, self._schema)
            declared: dict[str, list[Any]] = {}
            for form in forms:
                for name, member in _members(form, "properties").items():
                    declared.setdefault(name, []).append(member)
            others, items = ([form[word] for form in forms if form.get(word)] for word in _UNDECLARED)
            for own in declared.values():
                own += others
            self._known[key] = declared, others, items
        return self._known[key]


def _members(schema: Schema, keyword: str) -> Schema:
    members = schema.get(keyword)
    return members if isinstance(members, dict) else {}


def _property_names(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _members(value, "properties")
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _property_names(child)
