"""Writes an operation's path values, and keeps them from leading to another operation."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from rest_tools.wire import google
from rest_tools.wire.errors import Unsendable
from rest_tools.wire.media import text_in
from rest_tools.wire.routes import Segment, Shape, routes_beside, segments_of
from rest_tools.wire.slashes import escape_resource_name, escape_segments, spanning
from rest_tools.wire.styles import escape_all, expand
from rest_tools.wire.urls import MAX_URL_LENGTH, PathTemplate, has_dot_segment, path_of
from rwx.matching.paths import decoded, lax_readings, split
from rwx.openapi import Document, Operation, Parameter

_ANY_VALUE = "%00" * 8
"""Fits every placeholder and no fixed text."""
_MAX_DECODINGS = 4
_SLASH = re.compile(r"[/\\]")


class PathValues:
    def __init__(
        self, document: Document, operation: Operation, template: PathTemplate, chosen: Mapping[str, str]
    ) -> None:
        """`chosen` holds what the provider said of slashes, by placeholder."""
        self._document, self._operation, self._template = document, operation, template
        self._is_googles = google.is_googles(operation)
        self._chosen = chosen
        self._slashes = dict.fromkeys(spanning(operation), "keep") | dict(chosen)

    def write(self, placeholder: str, parameter: Parameter, value: Any) -> str:
        slashes = self._slashes.get(placeholder)
        escape = escape_all
        if slashes == "keep":
            reserved = placeholder.startswith("+") or self._is_googles
            escape = escape_resource_name if reserved else escape_segments
        if parameter.content is None:
            text = expand(parameter.name, value, parameter.style, parameter.explode, escape)
        else:
            text = escape(text_in(parameter.content.media_type, value))
        if not text.strip("/") and not (isinstance(value, str) and self._may_be_root(placeholder)):
            raise Unsendable("is part of the path, and cannot be empty")
        if len(text) > MAX_URL_LENGTH:
            raise Unsendable(f"makes a URL of more than {MAX_URL_LENGTH:,} characters")
        plain = _decodings(text)[-1]
        if unquote(plain) != plain:
            raise Unsendable("is part of the path, and is percent-encoded too many times")
        if text in (".", "..") or (placeholder in self._places and has_dot_segment(plain)):
            raise Unsendable('is part of the path, and cannot have "." or ".." as a segment')
        if slashes == "refuse" and _SLASH.search(plain):
            raise Unsendable("is part of the path, and cannot hold a slash or a backslash")
        return text

    def check(self, values: Mapping[str, str]) -> None:
        """Of all the values together, as written. Any method counts: servers go by the path first."""
        values = dict.fromkeys(self._places, _ANY_VALUE) | dict(values)
        path = self._template.path(values)
        # Values that are harmless alone can still form a dot segment with the text round them.
        if any(map(has_dot_segment, _decodings(path))):
            raise Unsendable("would form a . or .. segment, which leads off the operation's path")
        if self._places and self._fits_another(path, values):
            raise Unsendable("would make the address of another operation")

    def _fits_another(self, path: str, values: Mapping[str, str]) -> bool:
        routes = routes_beside(self._document, self._operation)
        own = self._segments[-1].shape
        sizes = {name: _size(values[name]) for name in self._places}
        if min(sizes.values()) == 0 and max(sizes.values()) > 1:
            return True  # What stands between the two would slide along, be it a fixed value.
        moved = any(size != 1 for size in sizes.values())
        kept = {name: size for name, size in sizes.items() if self._slashes.get(name) == "keep"}
        # Documents seldom say which placeholders span, so where a value leads off our path, any may.
        elsewhere = MAX_URL_LENGTH if moved and not self._is_googles else 1
        fitting: dict[Operation, Shape] = {}
        for reading in _readings(path):
            # An address that no longer fits our own path goes to whatever it does fit, even a catch-all.
            found = routes.fitting(reading, self._widths(kept, reading)) if moved else {}
            if found and own not in found.values():
                return True
            # A server that takes several segments for our placeholder does so for its neighbours' too.
            fitting |= routes.fitting(reading, self._widths(sizes, reading), elsewhere)
        others = {other for other, shape in fitting.items() if shape != own}
        if self._is_googles:
            if google.is_for_a_twin(
                [values[name] for name in kept], self._operation, fitting.keys() - others
            ):
                return True
            others = {other for other in others if not google.lacks_verb(other, self._operation)}
        if not others:
            return False
        # What fits whatever the values are, as /{kind}/{id} fits /users/{id}, is less exact than we are.
        blank = self._template.path({name: self._blank(text) for name, text in values.items()})
        for reading in _readings(blank):
            others -= routes.fitting(reading, self._widths({}, reading), elsewhere).keys()
        return bool(others)

    def _blank(self, text: str) -> str:
        if text.startswith(";"):  # the matrix style
            return f";{_ANY_VALUE}"
        return "/".join([_ANY_VALUE] * (text.count("/") + 1 if self._is_googles else 1))

    def _widths(self, sizes: Mapping[str, int], reading: list[str]) -> dict[Shape, int]:
        widths = dict.fromkeys([0, *(segment.shape for segment in self._segments)], 1)
        for name, size in sizes.items():
            for place in self._places[name]:
                widths[place] += max(0, size - 1)
        most = 1 + len(reading) - len(self._segments)
        return {place: min(width, most) for place, width in widths.items()}

    def _may_be_root(self, placeholder: str) -> bool:
        """The empty path is the top folder. For an id it would be the whole collection."""
        is_path = self._slashes.get(placeholder) == "keep" or placeholder.lower().endswith("path")
        is_last = path_of(self._operation.path).endswith(f"/{{{placeholder}}}")
        # A POST mostly makes something there, but may be one such as /delete/{path}.
        may_post = self._operation.method == "POST" and self._chosen.get(placeholder) == "keep"
        return is_path and is_last and (may_post or self._operation.method in ("GET", "HEAD"))

    @cached_property
    def _segments(self) -> list[Segment]:
        return segments_of(path_of(self._operation.path))

    @cached_property
    def _places(self) -> dict[str, list[Shape]]:
        """What stands before each placeholder of the path."""
        places: dict[str, list[Shape]] = {}
        before = 0
        for segment in self._segments:
            for name in segment.placeholders:
                places.setdefault(name, []).append(before)
            before = segment.shape
        return places


def _decodings(text: str) -> list[str]:
    """As it is sent, and after each proxy or framework on the way that decodes it."""
    found = [text]
    while len(found) <= _MAX_DECODINGS and (plain := unquote(found[-1])) != found[-1]:
        found.append(plain)
    return found


def _size(text: str) -> int:
    """How many segments a value makes on the laxest server."""
    segments = _SLASH.split(_decodings(text.removeprefix(";"))[-1])
    return sum(bool(segment.partition(";")[0]) for segment in segments)


def _readings(path: str) -> list[list[str]]:
    if not re.search("[%;]", path):
        return [split(path)]
    found = [decoded(split(path))]
    for text in _decodings(path):
        for spelling in {text, re.sub(r"\\|%5[Cc]", "/", text)}:
            found += lax_readings(spelling)
    return [list(reading) for reading in dict.fromkeys(map(tuple, found))]
