"""What the provider settles when sharing, and so keeps out of every caller's hands."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from autopilot.errors import InputRefused, Invalid
from autopilot.schemas import InputValidator, read_json
from rest_tools.wire import headers
from rest_tools.wire.errors import NotShareable
from rest_tools.wire.schema import Field, input_schema
from rwx.openapi import Document


@dataclass(frozen=True)
class Binding:
    fixed: Mapping[str, str] = field(default_factory=dict)
    """Values as typed, by a parameter's name or by `location.name`. Names that it lacks are ignored."""
    credential_parameters: frozenset[tuple[str, str]] = frozenset()
    """The (location, name) of each credential and fixed header that the sender adds."""
    slashes: Mapping[str, str] = field(default_factory=dict)
    """One of SLASHES, by a path parameter's name. Names that it lacks are ignored."""
    extra_query: bool = False
    """Adds the input `query`, for parameters that the document omits."""
    unchecked_body: bool = False
    """Takes a body that breaks the document's schema."""

    def is_added_by_sender(self, location: str, name: str) -> bool:
        fold = headers.canonical if location == "header" else str
        return any(
            location == where and fold(name) == fold(added) for where, added in self.credential_parameters
        )

    def fixed_names(self, location: str, name: str) -> list[str]:
        """The keys of `fixed` that name this parameter, the most exact first."""
        fold = str.lower if location == "header" else str
        spellings = (fold(f"{location}.{name}"), fold(name))
        return [key for spelling in spellings for key in self.fixed if fold(key) == spelling]


def fixed_value(document: Document, name: str, schema: Any, typed: str) -> Any:
    """The first reading of the typed text that the parameter's schema accepts."""
    validator = InputValidator(input_schema(document, [Field(name, schema, required=True)]))
    faults = []
    for reading in _readings(typed):
        try:
            validator.check({name: reading})
        except InputRefused as refusal:
            faults.append(refusal.message)
        else:
            return reading
    raise bad_fixed_value(min(faults, key=lambda fault: fault.endswith("(type).")))


def bad_fixed_value(refusal: str) -> NotShareable:
    reason = refusal.replace("The input's", "the fixed value of").removesuffix(".")
    return NotShareable(reason, code="bad_fixed_value")


def _readings(typed: str) -> Iterator[Any]:
    yield typed
    with suppress(Invalid):
        yield read_json(typed.lower() if typed.lower() in ("true", "false") else typed, what="the value")
    yield typed.split(",")
    with suppress(Invalid):
        yield read_json(f"[{typed}]", what="the value")
