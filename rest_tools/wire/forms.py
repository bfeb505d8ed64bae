"""Form bodies, URL-encoded and multipart."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from rest_tools.wire import media
from rest_tools.wire.errors import Unsendable, refusing
from rest_tools.wire.styles import Pair, bounded, escape_all, escape_nothing, escape_reserved, named_pairs
from rest_tools.wire.taken_names import TakenNames, steps
from rwx.openapi import Encoding

_UNSTYLED = Encoding()
_Data = TypeVar("_Data", str, bytes)


@dataclass(frozen=True, slots=True)
class _Part:
    name: str
    data: bytes
    content_type: str | None = None
    filename: str | None = None


class Form:
    def __init__(self, encoding: Mapping[str, Encoding], declared: Mapping[str, bool]) -> None:
        """`declared` says of each field whether it is an object in its own right, and so never a file."""
        self._encoding = encoding
        self._declared = declared

    @cached_property
    def _declared_names(self) -> TakenNames:
        return TakenNames(self._declared)

    def pairs(self, fields: dict[str, Any], within: str, settled: TakenNames) -> list[Pair]:
        with refusing(within):
            return bounded(self._each(_field_pairs, fields, within, settled))

    def multipart(self, fields: dict[str, Any], media_type: str, settled: TakenNames) -> tuple[str, bytes]:
        """The Content-Type and the body."""

        def write(name: str, value: Any, how: Encoding) -> Iterator[tuple[str, bytes]]:
            return ((part.name, _written(part)) for part in self._parts(name, value, how))

        written = [data for _, data in bounded(self._each(write, fields, "body", settled))]
        # No part can hold its own hash, and the same input always gives the same bytes.
        boundary = hashlib.sha256(b"".join(written)).hexdigest()[:40].encode()
        body = b"".join(b"--%b\r\n%b\r\n" % (boundary, part) for part in written) + b"--%b--\r\n" % boundary
        return f"{media.essence(media_type)}; boundary={boundary.decode()}", body

    def _each(
        self,
        write: Callable[[str, Any, Encoding], Iterable[tuple[str, _Data]]],
        fields: dict[str, Any],
        within: str,
        settled: TakenNames,
    ) -> Iterator[tuple[str, _Data]]:
        bounded(fields.items())  # Even those that send nothing take time.
        for name, value in fields.items():
            with refusing(within, name):
                found = bounded(write(name, value, self._encoding.get(name, _UNSTYLED)))
                self._check_names(name, [each[0] for each in found], settled)
            yield from found

    def _check_names(self, field: str, names: list[str], settled: TakenNames) -> None:
        """Frameworks merge a form with the query, so a field must not pose as what the provider has set."""
        own = steps(field)
        for name in dict.fromkeys(names):
            if field in self._declared and steps(name)[: len(own)] == own:
                continue
            settled.refuse(name)
            self._declared_names.refuse(name)

    def _parts(self, name: str, value: Any, how: Encoding) -> Iterator[_Part]:
        declared_type = (how.content_type or "").partition(",")[0].strip()
        if not media.is_media_type(declared_type) or "*" in declared_type:
            declared_type = ""
        items = value if isinstance(value, list) else [value]
        if items and not self._declared.get(name) and all(map(media.is_file, items)):
            for file in map(media.read_file, items):
                content_type = file.content_type or declared_type or media.OCTETS
                yield _Part(name, file.data, content_type, file.filename or name)
        elif how.style:
            for key, text in named_pairs(name, value, how.style, how.explode, escape_nothing):
                yield _Part(key, text.encode())
        elif media.is_json(declared_type):
            for item in items if all(isinstance(item, dict) for item in items) else [value]:
                yield _Part(name, media.encoded(media.json_text(item), declared_type), declared_type)
        else:
            for item in items:
                if item is not None:
                    content_type = media.JSON if isinstance(item, dict | list) else declared_type
                    yield _Part(name, media.encoded(media.plain_text(item), content_type), content_type)


def _field_pairs(name: str, value: Any, how: Encoding) -> Iterable[Pair]:
    escape = escape_reserved if how.allow_reserved else escape_all
    if how.style:
        return named_pairs(name, value, how.style, how.explode, escape)
    if how.content_type and media.is_json(how.content_type):
        return [(name, escape(media.json_text(value)))]
    items = value if isinstance(value, list) else [value]
    return ((name, escape(media.plain_text(item))) for item in items if item is not None)


def _written(part: _Part) -> bytes:
    head = f'Content-Disposition: form-data; name="{_quoted(part.name)}"'
    if part.filename is not None:
        head += f'; filename="{_quoted(part.filename)}"'
    if part.content_type:
        head += f"\r\nContent-Type: {part.content_type}"
    return f"{head}\r\n\r\n".encode() + part.data


def _quoted(text: str) -> str:
    if any(character < " " or character == "\x7f" for character in text):
        raise Unsendable("has a control character in a name")
    return text.replace('"', "%22").replace("\\", "%5C")
