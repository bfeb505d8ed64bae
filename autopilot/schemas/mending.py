"""Reads invalid values as models mean them: null for nothing, "10" for 10, JSON text for an object."""

from collections.abc import Iterator
from copy import copy
from itertools import pairwise
from typing import Any

from jsonschema import ValidationError

from autopilot.errors import Invalid
from autopilot.schemas.values import compact_json, read_signed_json

Path = tuple[str | int, ...]
_LEFT_OUT, _NO_READING = object(), object()


class Mender:
    """Goes by the validator's errors, so a valid value is never touched."""

    def __init__(self, validator: Any) -> None:
        self._validator = validator
        self._checked: list[object] = []  # The validator remembers values by their ids, so none may be freed.

    def mended(self, value: Any, schema: Any) -> Any:
        """The same object if nothing can be mended. What is still invalid is left for the check to name."""
        replaced: dict[Path, Any] = {}
        while edits := self._edits(value, schema, replaced):
            replaced |= {path: _at(value, path) for path in edits}
            value = _edited(value, edits)
        # "Is required" would hide what is wrong with the value that was given.
        missing = (tuple(error.relative_path) for error in self._errors(value, schema)) if replaced else ()
        kept = {path: replaced[path] for path in missing if replaced.get(path, _NO_READING) in (None, "")}
        return _edited(value, kept) if kept else value

    def _edits(self, value: Any, schema: Any, replaced: dict[Path, Any]) -> dict[Path, Any]:
        edits: dict[Path, Any] = {}
        for error in self._errors(value, schema):
            path = tuple(error.relative_path)
            if error.validator == "required" or path in edits:
                continue
            found = _at(value, path)
            # Once for each place, but for JSON text, whose value may need mending in its turn.
            is_new = path not in replaced or (
                isinstance(replaced[path], str) and isinstance(found, dict | list)
            )
            if is_new and (reading := self._reading(found, path, error)) is not _NO_READING:
                edits[path] = reading
        return {
            path: new for path, new in edits.items() if all(path[:n] not in edits for n in range(len(path)))
        }

    def _reading(self, value: Any, path: Path, error: ValidationError) -> Any:
        if error.instance is value and error.validator in ("type", "enum", "const"):
            other = _other_spelling(value)
            if other is not _NO_READING and self._fits(other, {error.validator: error.validator_value}):
                return other
        if error.instance is value and error.context:  # anyOf or oneOf, of which none fits
            forms: Any = error.validator_value
            readings = [(self.mended(value, form), form) for form in forms]
            fitting = {compact_json(each): each for each, form in readings if self._fits(each, form)}
            if len(fitting) == 1:
                return fitting.popitem()[1]
        return _LEFT_OUT if value in (None, "") and _is_field(path, error) else _NO_READING

    def _errors(self, value: Any, schema: Any) -> Iterator[ValidationError]:
        self._checked.append(value)
        errors: Iterator[ValidationError] = self._validator.descend(value, schema)
        return errors

    def _fits(self, value: Any, schema: Any) -> bool:
        return next(self._errors(value, schema), None) is None


def _is_field(path: Path, error: ValidationError) -> bool:
    """Declared or unknown. Not an entry of a map: who chose its key meant something, such as to remove it."""
    if not path or not isinstance(path[-1], str):
        return False
    is_unknown = error.validator in ("additionalProperties", "unevaluatedProperties")
    return is_unknown or ("properties", path[-1]) in pairwise(error.relative_schema_path)


def _other_spelling(value: Any) -> Any:
    # Not a fraction: whether 3.1 was written 3.10 is lost by now.
    if isinstance(value, int):
        return compact_json(value).decode()
    if not isinstance(value, str):
        return _NO_READING
    text = value.lower() if value in ("True", "False") else value
    try:
        read = read_signed_json(text.encode(), what="the value")
    except Invalid:
        return _NO_READING
    return _NO_READING if isinstance(read, str) else read


def _at(value: Any, path: Path) -> Any:
    for step in path:
        value = value[step]
    return value


def _edited(value: Any, edits: dict[Path, Any]) -> Any:
    """A copy, which shares all that is not edited."""
    if () in edits:
        return edits[()]
    below: dict[str | int, dict[Path, Any]] = {}
    for path, new in edits.items():
        below.setdefault(path[0], {})[path[1:]] = new
    value = copy(value)
    for step, inner in below.items():
        value[step] = inner[()] if () in inner else _edited(value[step], inner)
        if value[step] is _LEFT_OUT:
            del value[step]
    return value
