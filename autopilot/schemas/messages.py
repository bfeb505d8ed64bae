"""Says which field broke which rule. Never the value: inputs are sealed, and reasons are not."""

import difflib
import json
from collections.abc import Sequence
from typing import Any

from jsonschema import ValidationError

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
    "unevaluatedItems": "has more items than are allowed",
    "uniqueItems": "must not repeat an item",
    "pattern": "must match {}",
    "anyOf": "fits none of the allowed forms",
    "oneOf": "must fit exactly one of the allowed forms",
    "not": "has a form that is not allowed",
    "dependentRequired": "lacks a field that another needs: {}",
    "false": "holds something that is not allowed",
}


def explain(error: ValidationError) -> str:
    error = _most_telling(error)
    path = list(error.absolute_path)
    keyword = "pattern" if error.validator == PATTERN_KEYWORD else str(error.validator or "false")
    rule: Any = error.validator_value
    schema: Any = error.schema
    if keyword == "required":
        return f"{subject(path)} is required."
    if keyword in ("additionalProperties", "unevaluatedProperties"):
        near = difflib.get_close_matches(str(path[-1])[:80], schema.get("properties", ()), n=1)
        hint = f" Did you mean {field_name(near)}?" if near else ""
        return f"{subject(path)} is an unknown field ({keyword}).{hint}"
    if keyword == "anyOf" and (types := _types_wanted(error)):
        keyword, rule = "type", types
    wording = _RULES.get(keyword, "breaks a rule").format(_shown(keyword, rule))
    return f"{subject(path)} {wording} ({keyword})."


def subject(path: Sequence[str | int]) -> str:
    return f"The input's {field_name(path)}" if path else "The input"


def _is_wrong_type(error: ValidationError) -> bool:
    return error.validator == "type" and not error.relative_path


def _types_wanted(error: ValidationError) -> list[str]:
    """The types of all alternatives, if the value has none of them."""
    causes: list[Any] = [cause for cause in error.context or () if _is_wrong_type(cause)]
    alternatives: Any = error.validator_value
    if len(causes) < len(alternatives):
        return []
    wanted = [cause.validator_value for cause in causes]
    return list(
        dict.fromkeys(name for kind in wanted for name in ([kind] if isinstance(kind, str) else kind))
    )


def _most_telling(error: ValidationError) -> ValidationError:
    """Under anyOf and oneOf, the fault of the alternative that the value comes nearest to."""
    while error.context:
        branches: dict[str | int, list[ValidationError]] = {}
        for cause in error.context:
            branches.setdefault(
                cause.relative_schema_path[0] if cause.relative_schema_path else "", []
            ).append(cause)
        candidates = [causes for causes in branches.values() if not any(map(_is_wrong_type, causes))]
        if not candidates:
            break
        error = min(candidates, key=_distance)[0]
    return error


def _distance(causes: list[ValidationError]) -> tuple[int, int, int]:
    # A wrong constant is how a tagged union says "not this one".
    wrong_tags = sum(
        cause.validator in ("const", "enum") and len(cause.relative_path) <= 1 for cause in causes
    )
    return wrong_tags, len(causes), -len(causes[0].relative_path)


def _shown(keyword: str, rule: Any) -> str:
    if keyword == "type":
        return rule if isinstance(rule, str) else " or ".join(rule)
    if keyword in ("anyOf", "oneOf", "not"):
        return ""
    shown = rule if keyword == "pattern" else json.dumps(rule, ensure_ascii=False)
    return shown if len(shown) <= 300 else f"{shown[:300]}…"
