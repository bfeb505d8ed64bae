"""Checking what a rule reads against a tool's input schema, so that a typo is an error and not a hole."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from autopilot.access.rules.expressions import Expression, compile_cel, path_in_cel
from autopilot.errors import NotFound, within
from autopilot.models import Revision
from autopilot.models.rules import Rule
from autopilot.schemas.forms import Schema, forms_of
from autopilot.text import suggestion

if TYPE_CHECKING:
    from autopilot.access.rules.syntax import Path


@dataclass
class Found:
    """The schemas that a value may have to meet. With none, the tool takes anything there."""

    forms: list[Schema] = field(default_factory=list)
    optional: bool = False

    @property
    def types(self) -> set[str]:
        stated = [form["type"] for form in self.forms if "type" in form]
        names = {name for each in stated for name in (each if isinstance(each, list) else [each])}
        return {"number" if name == "integer" else name for name in names}

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for form in self.forms for name in form.get("properties", ())))


class Fields:
    def __init__(self, input_schema: str) -> None:
        self._root = json.loads(input_schema)

    def at(self, path: "Path") -> Found:
        """Raises NotFound."""
        found = Found(forms_of([self._root], self._root))
        for depth, step in enumerate(path):
            below = [each for form in found.forms for each in _below(form, step)]
            is_closed = any(form.get("additionalProperties") is False for form in found.forms)
            if (
                not below
                and step is not None
                and (found.names or is_closed or (found.types and "object" not in found.types))
            ):
                raise NotFound(f"has no {path_in_cel(path[: depth + 1])}.{suggestion(step, found.names)}")
            required = step is None or any(step in form.get("required", ()) for form in found.forms)
            found = Found(forms_of(below, self._root), found.optional or not required)
        return found

    def leaves(self, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
        """The paths of its fields that hold no further ones, a few levels deep."""
        for name in self.at(above).names:
            yield from (
                self.leaves((*above, name))
                if self.at((*above, name)).names and len(above) < 3
                else [(*above, name)]
            )

    def misfit(self, expression: Expression) -> str:
        """What the tool lacks for it, to follow the tool's name. Empty if nothing."""
        reads = expression.reads
        try:
            for path in sorted(reads.values | reads.tested, key=str):
                self.at(path)
            for path in sorted(reads.members, key=str):
                self.at(path if self.at(path[:-1]).names else ())
            for path, constant in sorted(reads.compared, key=str):
                if (types := self.at(path).types) and constant not in types:
                    stated = " or ".join(sorted(types))
                    return f"has {path_in_cel(path)} as {stated}, so it is never a {constant}."
        except NotFound as error:
            return error.message
        return ""

    def unguarded(self, expression: Expression) -> list["Path"]:
        """What it reads that a call may leave out, without first testing for it."""
        reads = expression.reads
        return [path for path in reads.values - reads.tested - reads.members if self.at(path).optional]


def _below(form: Schema, step: str | None) -> list[Any]:
    if step is None:
        return [*form.get("prefixItems", ()), *([form["items"]] if "items" in form else [])]
    if step in form.get("properties", ()):
        return [form["properties"][step]]
    # Other names are taken on trust only where the schema says what they hold.
    return [
        each
        for each in (form.get("additionalProperties"), *form.get("patternProperties", {}).values())
        if isinstance(each, dict) and each
    ]


def expressions_of(rule: Rule) -> Iterator[Expression]:
    for name in ("when", "sum"):
        with within(name):
            expression = getattr(rule, name) and compile_cel(getattr(rule, name), is_sum=name == "sum")
        yield from [expression] if expression else []


def misfit(rule: Rule, revision: Revision) -> str:
    """What a tool lacks for a rule, to follow the tool's name. Empty if nothing."""
    fields = Fields(revision.input_schema)
    return next(filter(None, map(fields.misfit, expressions_of(rule))), "")
