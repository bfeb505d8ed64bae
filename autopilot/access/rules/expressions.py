"""Compiling CEL, and evaluating it on an input. The library is loaded with the first rule."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from autopilot.errors import Invalid
from autopilot.text import size_in_words

if TYPE_CHECKING:
    from autopilot.access.rules.syntax import Path, Reads

MAX_LENGTH = 4000
MAX_LOOPED_BYTES = 64 << 10  # The library stops after 10,000 turns, but each turn may read all of a value.
_JSON_TYPES = {bool: "boolean", int: "number", str: "string", list: "array", dict: "object"}
_WHOLE = "whole"


class Unevaluable(Exception):
    """Its message is for the owner, and holds no value of the input."""


@dataclass(frozen=True, eq=False)
class Expression:
    program: Any
    reads: "Reads"


@cache
def _environment() -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_math, ext_optional, ext_strings

    text = cel.Type.STRING
    texts = ("tool.name", "tool.letter", "tool.method", "requester.name", "requester.role", "requester.id")
    variables = {
        "input": cel.Type.Map(text, cel.Type.DYN),
        "tool.tags": cel.Type.List(text),
        "now": cel.Type.TIMESTAMP,
    }
    extensions = [ext_strings.ExtStrings(), ext_math.ExtMath(), ext_optional.ExtOptional()]
    return cel.NewEnv(variables=variables | dict.fromkeys(texts, text), extensions=extensions)


@lru_cache(maxsize=1024)
def compile_cel(source: str, *, is_sum: bool = False) -> Expression:
    from autopilot.access.rules.syntax import reads_of

    what = "sum" if is_sum else "condition"
    if len(source) > MAX_LENGTH or "\0" in source:
        raise Invalid(f"A {what} has up to {MAX_LENGTH:,} characters, and no NUL.", code="bad_rule")
    try:
        program = _environment().compile(source)
    except RuntimeError as error:
        found = re.search(r"<input>:(-?\d+):(-?\d+): (.*)", str(error))
        said = f"at line {found[1]}, column {found[2]}: {found[3]}" if found else f"here: {error}"
        said = said.removesuffix(" (in container '')")
        raise Invalid(f"The {what} is not valid CEL, {said}.", code="bad_rule") from None
    if program.return_type().name() not in (("INT", "UINT", "DOUBLE", "DYN") if is_sum else ("BOOL", "DYN")):
        raise Invalid(f"The {what} must give {'a number' if is_sum else 'true or false'}.", code="bad_rule")
    return Expression(program, reads_of(program.serialize()))


class Evaluator:
    """For several expressions on one input. They are given only the parts of it that one of them reads."""

    def __init__(self, expressions: Sequence[Expression]) -> None:
        self._shape: dict[Any, Any] = {}
        self._checks: dict[tuple[Path, str], list[Expression]] = {}
        for each in expressions:
            reads = each.reads
            wholes = {
                path[: path.index(None)] if None in path else path
                for path in reads.values | reads.tested
                if path in reads.values or None in path
            }
            for path in wholes | {path for path in reads.tested if None not in path}:
                node = self._shape
                for step in path:
                    node = node.setdefault(step, {})
                if path in wholes:
                    node[None] = True
            for check in {*reads.compared, *((path, "looped" if reads.loops else _WHOLE) for path in wholes)}:
                self._checks.setdefault(check, []).append(each)

    def on(self, tool_input: object, facts: Mapping[str, object]) -> "Evaluation":
        problems: dict[Expression, str] = {}
        for (path, check), expressions in self._checks.items():
            for value in _values_at(tool_input, path):
                if problem := _problem(value, check):
                    problems |= dict.fromkeys(expressions, f"{path_in_cel(path)} {problem}")
        given = {**facts, "input": _part(tool_input, self._shape)}
        return Evaluation(_environment().Activation(given), problems)


@dataclass(frozen=True)
class Evaluation:
    _activation: Any
    _problems: Mapping[Expression, str]

    def value_of(self, expression: Expression) -> object:
        if expression in self._problems:
            raise Unevaluable(self._problems[expression])
        try:
            result = expression.program.eval(self._activation)
        except RuntimeError:
            raise Unevaluable("it takes too many steps") from None
        value = result.value()
        if isinstance(value, str) and result.type().name() == "ERROR":
            # The library's words may quote the input.
            raise Unevaluable(
                "a field that it reads is missing"
                if value.startswith("NOT_FOUND")
                else "a value does not fit what is done with it"
            )
        return value


def path_in_cel(path: "Path") -> str:
    """In a message, `[]` stands for any item."""
    steps = (
        "[]" if step is None else f".{step}" if _is_identifier(step) else f"[{literal(step)}]"
        for step in path
    )
    return "input" + "".join(steps)


def has_in_cel(path: "Path") -> str:
    name = str(path[-1])
    return (
        f"has({path_in_cel(path)})"
        if _is_identifier(name)
        else f"{literal(name)} in {path_in_cel(path[:-1])}"
    )


def literal(value: object) -> str:
    """JSON is also CEL."""
    return json.dumps(value, ensure_ascii=False)


def _is_identifier(name: str) -> bool:
    return name.isascii() and name.isidentifier() and name not in ("in", "true", "false", "null")


def _values_at(value: object, path: "Path") -> list[object]:
    values = [value]
    for step in path:
        if step is None:
            values = [item for each in values if isinstance(each, list) for item in each]
        else:
            values = [each[step] for each in values if isinstance(each, dict) and step in each]
    return values


def _problem(value: object, check: str) -> str:
    if check not in (_WHOLE, "looped"):
        # To CEL, 5 just differs from "5". To an API they may be the same.
        found = _JSON_TYPES.get(type(value), "number")
        return (
            "" if value is None or found == check else f"is of type {found}, and is compared with a {check}"
        )
    size = 0
    for each in _leaves(value):
        if not _fits_cel(each):
            return "holds a NUL character, or a whole number of more than 64 bits"
        size += 8 + (len(each) if isinstance(each, str) else 0)
    return f"is over {size_in_words(MAX_LOOPED_BYTES)}" if check != _WHOLE and size > MAX_LOOPED_BYTES else ""


def _leaves(value: object) -> Iterator[object]:
    yield value
    if isinstance(value, dict | list):
        for each in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _leaves(each)


def _fits_cel(value: object) -> bool:
    """The library would cut a string at its NUL, and refuse all of an input for one huge number."""
    return (
        "\0" not in value
        if isinstance(value, str)
        else not isinstance(value, int) or -(2**63) <= value < 2**64
    )


def _part(value: object, shape: dict[Any, Any]) -> object:
    if isinstance(value, dict):
        if None in shape:
            return {key: _part(each, shape) for key, each in value.items() if _fits_cel(key)}
        return {key: _part(value[key], below) for key, below in shape.items() if key in value}
    if isinstance(value, list):
        return [_part(each, shape) for each in value] if None in shape else []
    return (float(value) if isinstance(value, float) else value) if _fits_cel(value) else None
