"""The first part of a JSON value that is too large for an answer, and where the rest is."""

import json
import re
from dataclasses import dataclass
from typing import Any

from autopilot.schemas import compact_json
from autopilot.text import shorten

_LEAST_SHARE = 100  # In bytes. With less for each member, an object loses members instead.


@dataclass(frozen=True)
class Rest:
    """Of the list or text at `path`, all from `offset` on was left out."""

    path: tuple[str, ...]  # JMESPath expressions, each applied to what the one before gives.
    offset: int
    total: int


def size_of(value: object) -> int:
    return len(compact_json(value))


def first_part(value: Any, room: int, offset: int = 0) -> tuple[Any, list[Rest]]:
    """Whole rows and whole lines where one fits. `offset` skips that many rows or characters."""
    rests: list[Rest] = []
    return _part(value, room, (), rests, offset), rests


def outline(value: object, depth: int = 3, room: int = 4000) -> object:
    """Enough of its shape to write an expression for."""
    while size_of(shape := _shape(value, depth)) > room and depth:
        depth -= 1
    return shape


def _shape(value: object, depth: int) -> object:
    if isinstance(value, dict) and depth:
        shape = {shorten(key, 60): _shape(value[key], depth - 1) for key in list(value)[:20]}
        return shape | ({"…": f"{len(value):,} in all"} if len(value) > 20 else {})
    if isinstance(value, list):
        return [*(_shape(first, depth - 1) for first in value[:1] if depth), f"… {len(value):,} in all"]
    if isinstance(value, str):
        return shorten(value, 60)
    return "{…}" if isinstance(value, dict) else value


def _part(value: Any, room: int, path: tuple[str, ...], rests: list[Rest], offset: int = 0) -> Any:
    if isinstance(value, dict):
        return _members(value, room, path, rests)
    if not isinstance(value, list | str):
        return value
    part: Any
    if isinstance(value, str):
        part = _lines(value[offset : offset + room + 1], room)
    else:
        part, left = [], room - 1
        while (
            offset + len(part) < len(value) and (left := left - size_of(value[offset + len(part)]) - 1) >= 0
        ):
            part.append(value[offset + len(part)])
        if not part and offset < len(value) and room >= _LEAST_SHARE:
            part = [_part(value[offset], room - 2, (*path, f"[{offset}]"), rests)]
    if offset + len(part) < len(value):
        rests.append(Rest(path, offset + len(part), len(value)))
    return part


def _lines(text: str, room: int) -> str:
    kept = text
    while kept and (size := size_of(kept)) > room:
        kept = kept[: min(len(kept) - 1, len(kept) * room // size)]
    end = kept.rfind("\n") + 1
    return kept[:end] if kept != text and end > len(kept) // 2 else kept


def _members(value: dict[str, Any], room: int, path: tuple[str, ...], rests: list[Rest]) -> dict[str, Any]:
    """Small members stay whole, such as a status or a cursor, and the large ones share what is left."""
    sizes: dict[str, int] = {}
    left = room - 2
    for key, member in value.items():
        size = size_of(member)
        if (left := left - size_of(key) - 2 - min(size, _LEAST_SHARE)) < 0:
            rests.append(Rest((*path, "keys(@)"), len(sizes), len(value)))
            break
        sizes[key] = size
    left, parts = room - 2 - sum(size_of(key) + 2 for key in sizes), {}
    for done, key in enumerate(sorted(sizes, key=sizes.__getitem__)):
        share = left // (len(sizes) - done)
        step = key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else json.dumps(key)
        parts[key] = value[key] if sizes[key] <= share else _part(value[key], share, (*path, step), rests)
        left -= size_of(parts[key])
    return {key: parts[key] for key in sizes}
