"""jsonschema's validator, with the keywords replaced that a hostile schema or input could make slow."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from autopilot.schemas.patterns import PATTERN_KEYWORD, compile_pattern

PATTERN_SECONDS = 0.25
Errors = Iterator[ValidationError]
Keyword = Callable[[Any, Any, Any, Any], Iterable[ValidationError] | None]


@dataclass(slots=True)
class Check:
    deadline: float  # in the thread's processor time, so that a busy machine does not refuse good input
    passed: set[tuple[int, int]] = field(default_factory=set)  # (reference, value), by identity


current: ContextVar[Check] = ContextVar("check")


class OutOfTime(Exception):
    pass


class RunawayPattern(Exception):
    def __init__(self, pattern: str, text: str) -> None:
        self.pattern = pattern
        self.text = text


def _check_deadline() -> None:
    if time.thread_time() > current.get().deadline:
        raise OutOfTime


def _timed(keyword: Keyword) -> Keyword:
    def timed(validator: Any, value: Any, instance: Any, schema: Any) -> Iterable[ValidationError] | None:
        _check_deadline()
        return keyword(validator, value, instance, schema)

    return timed


def _matches(pattern: str, text: str) -> bool:
    compiled = compile_pattern(pattern)
    if compiled is None:
        return True
    _check_deadline()
    try:
        return compiled.search(text, timeout=PATTERN_SECONDS + len(text) / 2e6) is not None
    except (TimeoutError, MemoryError):
        raise RunawayPattern(pattern, text) from None


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, str) and not _matches(pattern, instance):
        yield ValidationError("")


def _reference(validator: Any, reference: str, instance: Any, schema: Any) -> Errors:
    """Remembers what passed. Otherwise each alternative of a recursive union walks the same value again."""
    passed, key = current.get().passed, (id(schema), id(instance))
    if key not in passed:
        valid = True
        for error in validator._validate_reference(ref=reference, instance=instance):
            valid = False
            yield error
        if valid:
            passed.add(key)


def _required(validator: Any, names: Any, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, dict):
        yield from (ValidationError("", path=[name]) for name in names if name not in instance)


def _pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, dict):
        for pattern, subschema in patterns.items():
            for name, value in instance.items():
                if _matches(pattern, name):
                    yield from validator.descend(value, subschema, path=name, schema_path=pattern)


def _is_declared(name: str, schema: dict[str, Any]) -> bool:
    return name in schema.get("properties", ()) or any(
        _matches(pattern, name) for pattern in schema.get("patternProperties", ())
    )


def _others(validator: Any, subschema: Any, instance: dict[str, Any], names: Iterable[str]) -> Errors:
    for name in names:
        if subschema is False:
            yield ValidationError("", path=[name])
            return
        yield from validator.descend(instance[name], subschema, path=name)


def _additional_properties(validator: Any, subschema: Any, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, dict):
        yield from _others(
            validator, subschema, instance, (n for n in instance if not _is_declared(n, schema))
        )


def _unevaluated_properties(validator: Any, subschema: Any, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, dict):
        rest = {keyword: value for keyword, value in schema.items() if keyword != "unevaluatedProperties"}
        evaluated = _evaluated(validator, instance, rest)
        yield from _others(validator, subschema, instance, (n for n in instance if n not in evaluated))


def _evaluated(validator: Any, instance: dict[str, Any], schema: Any) -> set[str]:
    """Ours because jsonschema's own matches `patternProperties` with no time limit."""
    _check_deadline()
    if not isinstance(schema, dict):
        return set()
    if "additionalProperties" in schema or "unevaluatedProperties" in schema:
        return set(instance)

    def holds(subschema: Any) -> bool:
        return next(validator.descend(instance, subschema), None) is None

    applied = [*schema.get("allOf", ()), *filter(holds, [*schema.get("anyOf", ()), *schema.get("oneOf", ())])]
    applied += [
        subschema for name, subschema in schema.get("dependentSchemas", {}).items() if name in instance
    ]
    if "if" in schema:
        applied += [schema["if"], schema.get("then")] if holds(schema["if"]) else [schema.get("else")]
    if "$ref" in schema:
        applied.append(validator._resolver.lookup(schema["$ref"]).contents)
    names = {name for name in instance if _is_declared(name, schema)}
    return names.union(*(_evaluated(validator, instance, subschema) for subschema in applied))


def _identity(value: Any) -> Hashable:
    """Equal for values that JSON Schema calls equal: 1 is 1.0 but is not true."""
    if isinstance(value, dict):
        return frozenset((name, _identity(member)) for name, member in value.items())
    if isinstance(value, list):
        return tuple(map(_identity, value))
    if isinstance(value, str):
        return value
    # As bytes, whose hashes are salted: whole numbers can be chosen to collide.
    if isinstance(value, float):  # However it was written.
        value = int(value) if value.is_integer() else float(value)
    return repr(value).encode()


def _unique_items(validator: Any, unique: Any, instance: Any, schema: Any) -> Errors:
    if unique and isinstance(instance, list) and len(set(map(_identity, instance))) < len(instance):
        yield ValidationError("")


def _enum(validator: Any, choices: Any, instance: Any, schema: Any) -> Errors:
    if not (
        instance in choices if isinstance(instance, str) else _identity(instance) in map(_identity, choices)
    ):
        yield ValidationError("")


def _multiple_of(validator: Any, step: Any, instance: Any, schema: Any) -> Errors:
    # In decimal, as written: in binary, 19.99 is no multiple of 0.01.
    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
        yield ValidationError("")


_KEYWORDS: dict[str, Keyword] = {
    **Draft202012Validator.VALIDATORS,
    "$ref": _reference,
    "additionalProperties": _additional_properties,
    "enum": _enum,
    "multipleOf": _multiple_of,
    "pattern": _pattern,
    PATTERN_KEYWORD: _pattern,
    "patternProperties": _pattern_properties,
    "required": _required,
    "unevaluatedProperties": _unevaluated_properties,
    "uniqueItems": _unique_items,
}

Validator: Any = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {name: _timed(keyword) for name, keyword in _KEYWORDS.items()}
)
