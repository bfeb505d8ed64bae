"""Which parts of the input a CEL expression reads.

The library gives its syntax tree only as the protocol buffer `cel.expr.CheckedExpr`, without Python classes
for it. The numbers below are that message's fields.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

Path = tuple[str | None, ...]  # From the input down. None stands for any item of a list, or any key.

_CONSTANT, _NAME, _SELECT, _CALL, _LIST, _STRUCT, _LOOP = range(3, 10)
_CONSTANT_TYPES = {2: "boolean", 3: "number", 4: "number", 5: "number", 6: "string"}
_LOOKUPS = ("_[_]", "_[?_]", "_?._")
_COMPARISONS = ("_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_", "@in")


@dataclass
class Reads:
    values: set[Path] = field(default_factory=set)
    tested: set[Path] = field(default_factory=set)  # For being there, so it may be absent.
    compared: set[tuple[Path, str]] = field(default_factory=set)  # With a constant of this JSON type.
    members: set[Path] = field(default_factory=set)  # Looked for with `in`: a key, or else an item of a list.
    loops: bool = False


def reads_of(serialized: bytes) -> Reads:
    reads, checked = Reads(), _fields(_fields(serialized)[2][0])
    _use(checked[4][0], {"input": ()}, reads)
    return reads


def _fields(message: bytes) -> defaultdict[int, list[Any]]:
    fields = defaultdict(list)
    for each in UnknownFieldSet(Empty.FromString(message)):
        fields[each.field_number].append(each.data)
    return fields


def _kind(expression: bytes) -> tuple[int, defaultdict[int, list[Any]]]:
    number, [content] = max(_fields(expression).items())
    return number, _fields(content)


def _use(expression: bytes, names: Mapping[str, Path | None], reads: Reads) -> Path | None:
    if (path := _path(expression, names, reads)) is not None:
        reads.values.add(path)
    return path


def _path(expression: bytes, names: Mapping[str, Path | None], reads: Reads) -> Path | None:
    """The part of the input that it stands for, if any. Whatever else it reads is noted."""
    kind, parts = _kind(expression)
    if kind == _NAME:
        return names.get(parts[1][0].decode().removeprefix("."))
    if kind == _SELECT and (above := _path(parts[1][0], names, reads)) is not None:
        path = (*above, parts[2][0].decode())
        if not parts[3]:
            return path
        reads.tested.add(path)
    elif kind == _CALL:
        return _call(parts[2][0].decode(), parts[1] + parts[3], names, reads)
    elif kind == _LOOP:
        reads.loops = True
        items = _use(parts[2][0], names, reads)
        inside = {**names, parts[1][0].decode(): None if items is None else (*items, None)}
        for each in (*parts[4], *parts[5], *parts[6], *parts[7]):
            _use(each, inside, reads)
    elif kind in (_LIST, _STRUCT):
        entries = [_fields(each) for each in parts[2]] if kind == _STRUCT else []
        for each in [part for entry in entries for part in entry[3] + entry[4]] if entries else parts[1]:
            _use(each, names, reads)
    return None


def _call(
    function: str, arguments: list[bytes], names: Mapping[str, Path | None], reads: Reads
) -> Path | None:
    if function in _LOOKUPS:
        above, key = _path(arguments[0], names, reads), _text(arguments[1])
        _use(arguments[1], names, reads)
        if above is not None and "?" in function:
            reads.tested.add((*above, key))
        return None if above is None else (*above, key)
    paths = [_use(each, names, reads) for each in arguments]
    if function == "@in" and paths[1] is not None and (key := _text(arguments[0])):
        reads.members.add((*paths[1], key))
    elif function in _COMPARISONS:
        for path, other in zip(paths, reversed(arguments), strict=True):
            if path is not None and (constant := _constant_type(other, in_list=function == "@in")):
                reads.compared.add((path, constant))
    return None


def _text(expression: bytes) -> str | None:
    kind, parts = _kind(expression)
    return str(parts[6][0].decode()) if kind == _CONSTANT and parts[6] else None


def _constant_type(expression: bytes, *, in_list: bool) -> str | None:
    kind, parts = _kind(expression)
    if in_list:
        types = {_constant_type(each, in_list=False) for each in parts[1]} if kind == _LIST else set()
        return types.pop() if len(types) == 1 else None
    return _CONSTANT_TYPES.get(max(parts)) if kind == _CONSTANT else None
