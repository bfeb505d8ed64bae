"""Writing a condition for someone who chooses fields, tests and values, and knows no CEL."""

import csv
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from autopilot.access.rules.expressions import has_in_cel, literal, path_in_cel
from autopilot.access.rules.fields import Fields, Found
from autopilot.errors import Invalid, NotFound

Steps = tuple[str, ...]

MAX_CLAUSES = 40
_MAX_SHOWN = 200
TESTS = {
    "any": "",
    "equals": "{} == {}",
    "is not": "{} != {}",
    "one of": "{} in {}",
    "less than": "{} < {}",
    "at most": "{} <= {}",
    "more than": "{} > {}",
    "starts with": "{}.startsWith({})",
    "ends with": "{}.endsWith({})",
}
# An optional field that is left out surely fails these. For the others that is unknown, and a call asks.
_FAILED_BY_ABSENCE = ("equals", "one of", "starts with", "ends with")
_OF_NUMBERS = ("less than", "at most", "more than")


@dataclass(frozen=True)
class Clause:
    path: Steps
    test: str = "any"
    value: str = ""  # As it was typed.

    @property
    def name(self) -> str:
        return path_in_cel(self.path).removeprefix("input").removeprefix(".")

    @property
    def key(self) -> str:
        return json.dumps(self.path)


class Builder:
    """For the tools with these input schemas."""

    def __init__(self, input_schemas: Sequence[str]) -> None:
        self._tools = [Fields(each) for each in input_schemas]

    def offered(self) -> list[Clause]:
        """The fields that most of them have."""
        counts = Counter(path for tool in self._tools for path in tool.leaves())
        return [Clause(path) for path, _ in counts.most_common(MAX_CLAUSES if len(self._tools) == 1 else 10)]

    def like(self, tool_input: object) -> list[Clause]:
        """That only this input meets, but for values too long to show."""
        clauses = []
        for path, value in list(_leaves(tool_input, ()))[:MAX_CLAUSES]:
            is_plain = isinstance(value, str) and value.isprintable() and self._read(path, value) == value
            typed = str(value) if is_plain else literal(value)
            clauses.append(Clause(path, "equals", typed) if len(typed) <= _MAX_SHOWN else Clause(path))
        return clauses

    def condition(self, clauses: Sequence[Clause], *, no_others: bool = False, also: str = "") -> str:
        parts = [part for each in clauses if each.test != "any" for part in self._parts(each)]
        if no_others:
            names: dict[Steps, dict[str, None]] = {(): {}}
            for path in (each.path for each in clauses):
                for depth, step in enumerate(path):
                    names.setdefault(path[:depth], {})[step] = None
            parts += [f"{path_in_cel(at)}.all(k, k in {literal([*known])})" for at, known in names.items()]
        # On lines of its own, since it may end in a comment.
        return " && ".join(dict.fromkeys([*parts, *([f"(\n{also}\n)" if parts else also] if also else [])]))

    def _parts(self, clause: Clause) -> Iterator[str]:
        path, value = clause.path, self._read(clause.path, clause.value)
        if clause.test in _OF_NUMBERS and type(value) not in (int, float):
            raise Invalid(f"{clause.name}: “{clause.test}” needs a number, such as 19.5.", code="bad_rule")
        if clause.test == "one of":
            items = next(csv.reader([clause.value], skipinitialspace=True), [])
            value = [self._read(path, each.strip()) for each in items]
        elif clause.test.endswith("with") and not isinstance(value, str):
            value = clause.value
        for above in (path[: depth + 1] for depth in range(len(path))):
            found = self._found(above)
            is_optional = any(each.optional for each in found)
            if clause.test in _FAILED_BY_ABSENCE if is_optional else len(found) < len(self._tools):
                yield has_in_cel(above)
        yield TESTS[clause.test].format(path_in_cel(path), literal(value))

    def _read(self, path: Steps, typed: str) -> object:
        """As JSON, unless that is not what the field holds. Quotes make anything text."""
        types = {name for each in self._found(path) for name in each.types}
        with suppress(ValueError, RecursionError):
            value = json.loads(typed, parse_constant=int)  # Which refuses NaN and Infinity.
            if isinstance(value, str) or types - {"null"} != {"string"}:
                return value
        return typed

    def _found(self, path: Steps) -> list[Found]:
        """In each of the tools that have it."""
        found = []
        for tool in self._tools:
            with suppress(NotFound):
                found.append(tool.at(path))
        return found


def _leaves(value: object, path: Steps) -> Iterator[tuple[Steps, object]]:
    if isinstance(value, dict) and (value or not path):
        for name, each in value.items():
            yield from _leaves(each, (*path, name))
    else:
        yield path, value
