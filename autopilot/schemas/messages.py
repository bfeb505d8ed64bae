"""Says which field broke which rule. Never the value: inputs are sealed, and reasons are not."""

import difflib
import json
from collections.abc import Sequence
from itertools import islice
from typing import Any

from autopilot.schemas.checking import UNKNOWN_FIELD, Check, Fault
from autopilot.schemas.patterns import PATTERN_KEYWORD
from autopilot.schemas.values import field_name

_RULES = {
    "type": "must be of type {}",
    "enum": "must be one of {}",
    "const": "must be {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "minProperties": "must have at least {} fields",
    "maxProperties": "must have at most {} fields",
    "uniqueItems": "must not repeat an item",
    "pattern": "must match {}",
    "anyOf": "fits none of the allowed forms",
    "oneOf": "must fit exactly one of the allowed forms",
    "not": "has a form that is not allowed",
    "dependentRequired": "lacks a field that another needs: {}",
    "contains": "does not have the items that it must contain",
}
_FAULTS_COMPARED = 20


def explain(check: Check, fault: Fault) -> str:
    """Under anyOf and oneOf, it tells the fault of the alternative that the value comes nearest to."""
    keyword, rule, path = (
        "pattern" if fault.keyword == PATTERN_KEYWORD else fault.keyword,
        fault.rule,
        fault.path,
    )
    if forms := check.failed_forms(fault):
        branches = [list(islice(check.faults(form, fault.value, path), _FAULTS_COMPARED)) for form in forms]
        wrong = [
            [each.rule for each in own if (each.keyword, each.path) == ("type", path)] for own in branches
        ]
        if near := [own for own, types in zip(branches, wrong, strict=True) if not types]:
            return explain(check, min(near, key=lambda own: _distance(own, len(path)))[0])
        if keyword == "anyOf":
            keyword, rule = "type", [name for types in wrong for each in types for name in _listed(each)]
    if keyword == "required":
        return f"{subject(path)} is required."
    if keyword in UNKNOWN_FIELD:
        names = difflib.get_close_matches(str(path[-1])[:80], fault.node.schema.get("properties", ()), n=1)
        hint = f" Did you mean {field_name(names)}?" if names else ""
        return f"{subject(path)} is an unknown field ({keyword}).{hint}"
    if keyword not in _RULES or fault.node.schema is False:
        return f"{subject(path)} is not allowed."
    wording = _RULES[keyword].format(_shown(keyword, rule))
    return f"{subject(path)} {wording} ({keyword})."


def subject(path: Sequence[str | int]) -> str:
    return f"The input's {field_name(path)}" if path else "The input"


def _distance(faults: list[Fault], depth: int) -> tuple[int, int, int]:
    # A wrong constant is how a tagged union says "not this one".
    wrong_tags = sum(each.keyword in ("const", "enum") and len(each.path) <= depth + 1 for each in faults)
    return wrong_tags, len(faults), -len(faults[0].path)


def _listed(types: Any) -> list[str]:
    return [types] if isinstance(types, str) else list(types)


def _shown(keyword: str, rule: Any) -> str:
    if keyword == "type":
        return " or ".join(dict.fromkeys(_listed(rule)))
    if keyword in ("anyOf", "oneOf", "not"):
        return ""
    shown = rule if keyword == "pattern" else json.dumps(rule, ensure_ascii=False)
    return shown if len(shown) <= 300 else f"{shown[:300]}…"
