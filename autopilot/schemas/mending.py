"""Reads invalid values as models mean them: null for nothing, "10" for 10, JSON text for an object."""

from copy import copy
from typing import Any

from autopilot.errors import Invalid
from autopilot.schemas.checking import UNKNOWN_FIELD, Check, Fault, Path
from autopilot.schemas.nodes import Node
from autopilot.schemas.values import check_json, compact_json, read_signed_json

_LEFT_OUT, _NO_READING = object(), object()
_STEPS_PER_READING = 15


def mended(check: Check, node: Node, value: Any) -> Any:
    """Goes by the faults, so a valid value is never touched. What stays invalid is left for the check."""
    replaced: dict[Path, Any] = {}
    while edits := _edits(check, node, value, replaced):
        replaced |= {path: _at(value, path) for path in edits}
        value = _edited(value, edits)
    # "Is required" would hide what is wrong with the value that was given.
    missing = (fault.path for fault in check.faults(node, value)) if replaced else ()
    kept = {path: replaced[path] for path in missing if replaced.get(path, _NO_READING) in (None, "")}
    return _edited(value, kept) if kept else value


def _edits(check: Check, node: Node, value: Any, replaced: dict[Path, Any]) -> dict[Path, Any]:
    edits: dict[Path, Any] = {}
    for fault in check.faults(node, value):
        path = fault.path
        if fault.keyword == "required" or path in edits or fault.value is not _at(value, path):
            continue
        # Once for each place, but for JSON text, whose value may need mending in its turn.
        is_new = path not in replaced or (
            isinstance(replaced[path], str) and isinstance(fault.value, dict | list)
        )
        if is_new and (reading := _reading(check, fault)) is not _NO_READING:
            edits[path] = reading
    return {path: new for path, new in edits.items() if all(path[:n] not in edits for n in range(len(path)))}


def _reading(check: Check, fault: Fault) -> Any:
    check.spend(_STEPS_PER_READING + len(fault.path))
    value, keyword = fault.value, fault.keyword
    if keyword in ("type", "enum", "const"):
        other = _other_spelling(check, value)
        if other is not _NO_READING and check.cures(fault, other):
            return other
    elif forms := check.failed_forms(fault):
        readings = [each for form in forms if check.fits(form, each := mended(check, form, value))]
        if len(readings) == 1 or len({_spent_on(check, compact_json(each)) for each in readings}) == 1:
            return readings[0]
    # Declared or unknown. Not an entry of a map: who chose its key meant something, such as to remove it.
    is_field = fault.reached_by == "properties" or keyword in UNKNOWN_FIELD
    return _LEFT_OUT if is_field and value in (None, "") else _NO_READING


def _spent_on(check: Check, text: bytes) -> bytes:
    check.spend(len(text) // 8)
    return text


def _other_spelling(check: Check, value: Any) -> Any:
    # Not a fraction: whether 3.1 was written 3.10 is lost by now.
    if isinstance(value, int):
        return compact_json(value).decode()
    if not isinstance(value, str):
        return _NO_READING
    text = value.lower() if value in ("True", "False") else value
    try:
        read = read_signed_json(_spent_on(check, text.encode()), what="the value")
        check.allow(check_json(read, what="the value"))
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
