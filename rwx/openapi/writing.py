"""Copying a document's values within its limits, and writing them as bytes that `parse` reads back."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import yaml

from rwx.openapi.fields import Spelled
from rwx.openapi.limits import (
    MAX_DOCUMENT_BYTES,
    MAX_NESTING,
    MAX_VALUES,
    too_deep,
    too_large,
    too_many_values,
)

_YAML_NUMBERS = {"NaN": ".nan", "Infinity": ".inf", "-Infinity": "-.inf"}


class Copier:
    """Counts all that it copies, since a few lines can ask for one large value a million times."""

    def __init__(self, when: str) -> None:
        self._when = when
        self._values = self._characters = 0

    def copy(self, value: Any, depth: int) -> Any:
        """No two places of the copy share an object, as YAML's aliases do."""
        self._values += 1
        if self._values > MAX_VALUES:
            raise too_many_values(self._when)
        if isinstance(value, str):
            self._characters += len(value)
            if self._characters > MAX_DOCUMENT_BYTES:
                raise too_large(self._when)
        if not isinstance(value, dict | list):
            return value
        if depth >= MAX_NESTING:
            raise too_deep(self._when)
        if isinstance(value, list):
            return [self.copy(item, depth + 1) for item in value]
        return {self.copy(key, depth): self.copy(item, depth + 1) for key, item in value.items()}


def serialize(raw: dict[str, Any]) -> bytes:
    """JSON, unless a number has a spelling to keep, such as 1.10 or 08, which takes YAML."""
    file = _LimitedFile()
    if _has_spelling(raw):
        start, end = (yaml.StreamStartEvent(), yaml.DocumentStartEvent()), yaml.DocumentEndEvent()
        events = chain(start, _events(raw), (end, yaml.StreamEndEvent()))
        yaml.emit(events, file, Dumper=yaml.CDumper, allow_unicode=True, width=-1)
    else:
        json.dump(raw, file, ensure_ascii=False, indent=1)
        file.write("\n")
    return bytes(file.data)


class _LimitedFile:
    """Indentation alone can make a document a hundred times as large."""

    encoding = "utf-8"  # So that PyYAML writes text.

    def __init__(self) -> None:
        self.data = bytearray()

    def write(self, text: str) -> None:
        self.data += text.encode()
        if len(self.data) > MAX_DOCUMENT_BYTES:
            raise too_large(" once written as one file")


def _has_spelling(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_spelling, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Spelled)


def _events(value: Any) -> Iterator[yaml.Event]:
    """PyYAML's own dumper would quote by YAML 1.1, and leave the text 1e3 to be read as a number."""
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True)
        for pair in value.items():
            for item in pair:
                yield from _events(item)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, True)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    elif isinstance(value, str):
        yield yaml.ScalarEvent(None, None, (True, True), value, style='"')
    else:
        written = value.spelling if isinstance(value, Spelled) else json.dumps(value)
        yield yaml.ScalarEvent(None, None, (True, True), _YAML_NUMBERS.get(written, written))
