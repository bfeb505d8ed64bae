"""OpenAPI Overlays 1.0 and 1.1: changes to a document, each aimed by a JSONPath (RFC 9535)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rwx.openapi.errors import DocumentError, OverlayError, reason_of
from rwx.openapi.fields import flag, text
from rwx.openapi.parsing import parse
from rwx.openapi.writing import Copier

if TYPE_CHECKING:
    from jsonpath import JSONPathMatch

_FIELDS = ("target", "description", "update", "copy", "remove")


@dataclass(frozen=True)
class Overlay:
    name: str
    text: str


def apply_overlays(raw: dict[str, Any], overlays: Sequence[Overlay]) -> tuple[dict[str, Any], list[str]]:
    """A changed copy of `raw`, and a warning for each action that had no effect or may have none."""
    editor = _Editor(raw)
    warnings = []
    for overlay in overlays:
        for number, action in enumerate(_actions(overlay), 1):
            where = f"Action {number} of the overlay {overlay.name}"
            try:
                warnings += [f"{where} {warning}" for warning in editor.apply(action)]
            except OverlayError as error:
                raise OverlayError(f"{where} {error.message}") from None
    return editor.root, warnings


def _actions(overlay: Overlay) -> list[Any]:
    try:
        parsed = parse(overlay.text.encode())
    except DocumentError as error:
        raise OverlayError(f"The overlay {overlay.name} cannot be read. {reason_of(error)}") from None
    if not re.fullmatch(r"1(\.[01](\.\d+)?)?", text(parsed.get("overlay")).strip()):
        raise OverlayError(f"{overlay.name} is not an overlay: it must say overlay: 1.0.0 or 1.1.0.")
    if not isinstance(actions := parsed.get("actions"), list):
        raise OverlayError(f"The overlay {overlay.name} has no list of actions.")
    return actions


class _Editor:
    def __init__(self, raw: dict[str, Any]) -> None:
        from rwx.openapi.targets import Finder  # Slow to import, and most commands apply no overlay.

        self._copy = Copier(" with its overlays").copy
        self.root = self._copy(raw, 0)
        self._find = Finder(self.root).find

    def apply(self, action: Any) -> Iterator[str]:
        _check(action)
        matches = self._find(action["target"])
        if not matches:
            yield f"matches nothing: {action['target'].strip()}"
        elif flag(action.get("remove")):
            # From the end, so that no removal moves an item that is still to go.
            for holder, key in sorted(map(_place, matches), key=_index, reverse=True):
                del holder[key]
        elif "update" in action:
            yield from self._update(matches, action["update"])
        elif "copy" in action:
            sources = self._find(action["copy"])
            if len(sources) == 1:
                yield from self._update(matches, self._copy(sources[0].obj, 0))
            else:
                yield f"copies nothing: {action['copy']} matches {len(sources)} values, and must match one."

    def _update(self, matches: list["JSONPathMatch"], update: Any) -> Iterator[str]:
        beside: list[str] = []
        for match in matches:
            value = self._copy(update, len(match.parts))
            if isinstance(match.obj, list):
                match.obj.extend(value if isinstance(value, list) else [value])
            elif not isinstance(match.obj, dict):
                holder, key = _place(match)
                holder[key] = value
            elif isinstance(value, dict):
                beside += _merge(match.obj, value)
            else:
                raise OverlayError(f"must give an object, to merge into the one at {match.path}.")
        if beside:
            yield f"writes beside the $ref {beside[0]}, where it may be ignored. Aim at what that names."


def _check(action: Any) -> None:
    if not isinstance(action, dict) or "target" not in action:
        raise OverlayError("has no target.")
    for field in action:
        if field not in _FIELDS and not field.startswith("x-"):
            raise OverlayError(f"has the field {field[:80]!r}, which is none of {', '.join(_FIELDS)}.")
    if action.keys().isdisjoint(("update", "copy", "remove")):
        raise OverlayError("needs update, copy or remove.")
    if "remove" in action and flag(action["remove"], True) != flag(action["remove"], False):
        raise OverlayError("must say remove: true or false. Its target says what to remove.")


def _merge(target: dict[str, Any], update: dict[str, Any]) -> Iterator[str]:
    """Objects merge, lists are joined and the rest is replaced. Yields each `$ref` that it writes beside."""
    if isinstance(target.get("$ref"), str) and "$ref" not in update:
        yield target["$ref"]
    for key, value in update.items():
        if isinstance(value, dict) and isinstance(target.get(key), dict):
            yield from _merge(target[key], value)
        elif isinstance(value, list) and isinstance(target.get(key), list):
            target[key] += value
        else:
            target[key] = value


def _place(match: "JSONPathMatch") -> tuple[Any, Any]:
    holder: Any = match.parent.obj if match.parent else None
    if isinstance(holder, list) and isinstance(match.parts[-1], int):
        return holder, match.parts[-1]
    if isinstance(holder, dict) and str(match.parts[-1]) in holder:
        return holder, str(match.parts[-1])
    raise OverlayError(f"cannot remove or replace {match.path}.")


def _index(place: tuple[Any, Any]) -> int:
    return place[1] if isinstance(place[1], int) else 0
