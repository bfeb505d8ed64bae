"""OpenAPI's table of styles, which follows RFC 6570."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar
from urllib.parse import quote

from rest_tools.wire.errors import Unsendable
from rest_tools.wire.media import plain_text

Escape = Callable[[str], str]
Pair = tuple[str, str]
"""A name as it is, and a value that is already escaped."""
_Field = TypeVar("_Field", bound=tuple[Any, ...])

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
STYLES = {
    "path": {"simple", "label", "matrix", *_DELIMITERS},
    "header": {"simple", *_DELIMITERS},
    "query": {"form", "deepObject", *_DELIMITERS},
}
MAX_FIELDS = 50_000
_MAX_NAME_CHARACTERS = 4_000_000
_MAX_DEEP_NAME = 2000  # It is copied for each value below it, even for a null that sends nothing.
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


def bounded(fields: Iterable[_Field]) -> list[_Field]:
    """Each starts with its name. A list repeats its name, so a small input could ask for terabytes."""
    kept: list[_Field] = []
    characters = 0
    for field in fields:
        kept.append(field)
        characters += len(field[0])
        if len(kept) > MAX_FIELDS or characters > _MAX_NAME_CHARACTERS:
            raise Unsendable(
                f"makes too many fields: the limit is {MAX_FIELDS:,}, "
                f"with {_MAX_NAME_CHARACTERS:,} characters in their names"
            )
    return kept


def escape_all(text: str) -> str:
    return quote(text, safe="")


def escape_keeping(text: str, kept: str) -> str:
    """Leaves those characters, and escapes that the text already has, as they are."""
    return quote(_STRAY_PERCENT.sub("%25", text), safe=f"{kept}%")


def escape_reserved(text: str) -> str:
    """For allowReserved. What would end the value (& ; #) or change its meaning (+ =) is still escaped."""
    return escape_keeping(text, ":/?@!$'()*,")


def escape_nothing(text: str) -> str:
    return text


def expand(name: str, value: Any, style: str, explode: bool, escape: Escape) -> str:
    """A value in a path or a header."""
    if style == "matrix":
        pairs = named_pairs(name, value, "form", explode, escape)
        return "".join(f";{escape(key)}={text}" if text else f";{escape(key)}" for key, text in pairs)
    prefix = "." if style == "label" else ""
    if not explode or style in _DELIMITERS:
        return prefix + _joined(value, style, escape)
    if isinstance(value, dict):
        items = [f"{escape(key)}={_joined(member, style, escape)}" for key, member in _members(value)]
        return prefix + (prefix or ",").join(items)
    return prefix + (prefix or ",").join(_item(item, escape) for item in _items(value))


def named_pairs(name: str, value: Any, style: str, explode: bool, escape: Escape) -> list[Pair]:
    """A value in a query or a form. Null, and an empty list or object, give nothing."""
    if style == "deepObject":
        return bounded((key, escape(plain_text(leaf))) for key, leaf in _bracketed(name, value))
    if not _items(value):
        return []
    if not explode:
        return [(name, _joined(value, style, escape))]
    members = _members(value) if isinstance(value, dict) else [(name, value)]
    return bounded(
        (key, _item(item, escape))
        for key, member in members
        for item in (_items(member) if isinstance(member, list) else [member])
    )


def _members(value: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(key, member) for key, member in value.items() if member is not None]


def _items(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [item for pair in _members(value) for item in pair]
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _item(item: Any, escape: Escape) -> str:
    return _joined(item, "form", escape) if isinstance(item, list) else escape(plain_text(item))


def _joined(value: Any, style: str, escape: Escape) -> str:
    if not isinstance(value, list | dict):
        return escape(plain_text(value))
    delimiter = escape(_DELIMITERS[style]) if style in _DELIMITERS else ","
    items = [_item(item, escape) for item in _items(value)]
    if any(delimiter in item for item in items):
        shown = _DELIMITERS.get(style, ",")
        raise Unsendable(f"has an item with {shown!r} in it, which the API would read as two items")
    return delimiter.join(items)


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, member in value.items():
            if len(name) + len(key) > _MAX_DEEP_NAME:
                raise Unsendable(f"has keys that make a name of more than {_MAX_DEEP_NAME:,} characters")
            if not key or "[" in key or "]" in key:
                raise Unsendable("has a key that is empty or holds a bracket, which would name another field")
            yield from _bracketed(f"{name}[{key}]", member)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _bracketed(f"{name}[{index}]", item)
    elif value is not None:
        yield name, value
