"""The keywords of JSON Schema that hold no schemas."""

import decimal
from collections.abc import Callable, Hashable
from typing import Any

from autopilot.schemas.allowance import Allowance
from autopilot.schemas.patterns import PATTERN_KEYWORD

_NUMBER = (int, float)
_TYPES: dict[str, set[type]] = {
    "null": {type(None)},
    "boolean": {bool},
    "integer": {int},
    "number": {int, float},
    "string": {str},
    "array": {list},
    "object": {dict},
}
_EXACT = decimal.Context(
    prec=1000, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[decimal.Inexact, decimal.InvalidOperation]
)


def prepared(keyword: str, rule: Any) -> Any:
    """A keyword's value in the form that its test takes."""
    if keyword == "type":
        return {kind for name in ([rule] if isinstance(rule, str) else rule) for kind in _TYPES[name]}
    if keyword in ("enum", "const"):
        return {_identity(choice, None) for choice in (rule if keyword == "enum" else [rule])}
    return rule


def _has_type(work: Allowance, node: Any, kinds: set[type], value: Any) -> bool:
    if isinstance(value, float):
        return float in kinds or (int in kinds and value.is_integer())
    return type(value) in kinds or (type(value) is not bool and isinstance(value, tuple(kinds)))


def _identity(value: Any, work: Allowance | None) -> Hashable:
    """Equal for values that JSON Schema calls equal: 1 is 1.0 but is not true."""
    if isinstance(value, str):
        return value
    if work:
        work.spend(1 + len(value) if isinstance(value, dict | list) else 1)
    if isinstance(value, dict):
        return frozenset([(name, _identity(member, work)) for name, member in value.items()])
    if isinstance(value, list):
        return tuple([_identity(item, work) for item in value])
    # As bytes, whose hashes are salted: whole numbers can be chosen to collide.
    if isinstance(value, float):  # However it was written.
        value = int(value) if value.is_integer() else float(value)
    return repr(value).encode()


def _is_among(work: Allowance, node: Any, choices: set[Hashable], value: Any) -> bool:
    return _identity(value, work) in choices


def _is_unique(work: Allowance, node: Any, unique: Any, items: list[Any]) -> bool:
    if not unique:
        return True
    work.spend(len(items) // 4)
    return len({_identity(item, work) for item in items}) == len(items)


def _is_multiple(work: Allowance, node: Any, step: Any, value: Any) -> bool:
    """In decimal, as written: in binary, 19.99 is no multiple of 0.01."""
    work.spend(2 + len(text := repr(value)) // 16)
    try:
        return not _EXACT.remainder(_EXACT.create_decimal(text), _EXACT.create_decimal(repr(step)))
    except decimal.DecimalException:
        return False


def _has_all(work: Allowance, node: Any, names: list[str], value: dict[str, Any]) -> bool:
    work.left -= len(names) // 16
    return all(map(value.__contains__, names))


def _has_dependents(work: Allowance, node: Any, needs: dict[str, Any], value: dict[str, Any]) -> bool:
    work.spend(len(needs))
    return all(_has_all(work, node, names, value) for name, names in needs.items() if name in value)


def _matches(work: Allowance, node: Any, pattern: str, text: str) -> bool:
    return work.matches(pattern, text)


_SIZED = {"Length": str, "Items": list, "Properties": dict}
ASSERTIONS: dict[str, tuple[Any, Callable[[Allowance, Any, Any, Any], object]]] = {
    "type": (object, _has_type),
    "enum": (object, _is_among),
    "const": (object, _is_among),
    "minimum": (_NUMBER, lambda work, node, bound, value: value >= bound),
    "maximum": (_NUMBER, lambda work, node, bound, value: value <= bound),
    "exclusiveMinimum": (_NUMBER, lambda work, node, bound, value: value > bound),
    "exclusiveMaximum": (_NUMBER, lambda work, node, bound, value: value < bound),
    "multipleOf": (_NUMBER, _is_multiple),
    **{f"min{of}": (kind, lambda work, node, n, value: len(value) >= n) for of, kind in _SIZED.items()},
    **{f"max{of}": (kind, lambda work, node, n, value: len(value) <= n) for of, kind in _SIZED.items()},
    "pattern": (str, _matches),
    PATTERN_KEYWORD: (str, _matches),
    "uniqueItems": (list, _is_unique),
    "required": (dict, _has_all),
    "dependentRequired": (dict, _has_dependents),
}
"""Each with the type of the values that it applies to."""
