"""Bytes to JSON values."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

from rwx.openapi.errors import DocumentError, NotOpenApi
from rwx.openapi.json_text import (
    RepeatedKey,
    explain,
    has_more_values,
    load_json,
    place_of_excess_nesting,
    place_of_repeated_key,
)
from rwx.openapi.limits import (
    MAX_DOCUMENT_BYTES,
    MAX_NESTING,
    MAX_VALUES,
    out_of_memory,
    too_deep,
    too_large,
    too_many_values,
)

_GZIP_MAGIC = b"\x1f\x8b"
# JSON is also YAML, but YAML would read a slip such as `tru` as text, so what opens like JSON must be JSON.
_OPENS_LIKE_JSON = re.compile(r'\s*(?:\{\s*["/]|/[/*]|```json)')
_OPENS_LIKE_MARKUP = re.compile(r"\s*<[!?a-zA-Z]")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPES = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2}))", re.IGNORECASE)


def parse(data: bytes) -> dict[str, Any]:
    """The object that a JSON or YAML 1.2 file holds, gzipped or not."""
    value = parse_value(data)
    if not isinstance(value, dict):
        raise NotOpenApi("it holds no JSON or YAML object")
    return value


def parse_value(data: bytes) -> dict[str, Any] | list[Any]:
    """The same, for a part of a document, which may be a list."""
    if len(data) > MAX_DOCUMENT_BYTES:
        raise too_large()
    try:
        value = _read(decode(_gunzip(data) if data.startswith(_GZIP_MAGIC) else data))
    except MemoryError as error:
        error.__traceback__ = None  # Its frames hold all that was built.
        raise out_of_memory() from None
    if not isinstance(value, dict | list):
        raise NotOpenApi("it is empty" if value is None else "it holds no JSON or YAML object")
    return value


def count_values(value: Any) -> int:
    return 1 + sum(len(node) for level in _levels(value) for node in level)


def _read(text: str) -> Any:
    if _OPENS_LIKE_MARKUP.match(text):
        raise NotOpenApi("it is a web page or XML")
    if _OPENS_LIKE_JSON.match(text):
        return _read_json(text)
    from rwx.openapi.yaml_values import read_yaml

    return read_yaml(text)


def _gunzip(data: bytes) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            unpacked = file.read(MAX_DOCUMENT_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise DocumentError(f"The gzip file is damaged: {error}.") from None
    if len(unpacked) > MAX_DOCUMENT_BYTES:
        raise too_large(" once unpacked")
    return unpacked


def decode(data: bytes) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding=json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        if error.encoding == "utf-8" and b"\0" in data:
            raise NotOpenApi("it is a binary file") from None
        before = error.object[: error.start]
        line, column = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
        raise DocumentError(
            f"The document is not {error.encoding.upper()} text at line {line}, column {column}. "
            "Save it as UTF-8."
        ) from None
    if "\0" in text:
        raise NotOpenApi("it is a binary file")
    return text


def _read_json(text: str) -> Any:
    if has_more_values(text, MAX_VALUES):
        raise too_many_values()
    if _SURROGATE.search(text):
        # Half of a pair, left by a tool that cut a description short, could never be stored or printed.
        text = _ESCAPES.sub(lambda match: r"\ufffd" if match[1] else match[0], text)
    try:
        value = load_json(text, object_pairs_hook=_object, strict=False)
    except json.JSONDecodeError as error:
        raise DocumentError(f"The document is {explain(error)}.") from None
    except RepeatedKey as repeat:
        raise DocumentError(
            f"The document repeats the key {repeat.key[:80]!r}{place_of_repeated_key(text, repeat.key)}, "
            "in one object and with another value."
        ) from None
    except RecursionError:
        raise too_deep(place_of_excess_nesting(text, MAX_NESTING)) from None
    except ValueError:
        raise DocumentError("The document holds a number with too many digits.") from None
    if any(islice(_levels(value), MAX_NESTING, None)):
        raise too_deep(place_of_excess_nesting(text, MAX_NESTING))
    return value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        for key, value in pairs:
            if members[key] is not value and members[key] != value:
                raise RepeatedKey(key)
    return members


def _levels(value: Any) -> Iterator[list[Any]]:
    """The objects and lists at each depth."""
    level = [value] if isinstance(value, dict | list) else []
    while level:
        yield level
        level = [
            child
            for node in level
            for child in (node.values() if type(node) is dict else node)
            if type(child) is dict or type(child) is list
        ]
