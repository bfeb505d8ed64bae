"""Chooses one of the media types that an operation takes, and writes a body in it."""

import re
from dataclasses import replace
from enum import IntEnum
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

from rest_tools.wire import media
from rest_tools.wire.errors import NotShareable, Unsendable, refusing
from rest_tools.wire.forms import Form
from rest_tools.wire.schema import FILE_SCHEMA, Field, Place, Shapes, shapes_of
from rest_tools.wire.styles import STYLES
from rest_tools.wire.taken_names import TakenNames
from rest_tools.wire.undeclared import ANY_BODY, unchecked
from rest_tools.wire.urls import urlencoded
from rwx.openapi import Body, Content, Document, Operation

_ANY_OBJECT = {"type": "object"}
_ESCAPED_NON_ASCII = re.compile("(?:%[89A-F][0-9A-F])+")
_TEXT_SUFFIXES = ("xml", "yaml", "ndjson", "jsonl", "json-seq", "graphql", "sql", "javascript")


class Kind(IntEnum):
    """In order of preference."""

    JSON = 0
    URLENCODED = 1
    MULTIPART = 2
    TEXT = 3
    BINARY = 4


class BodyWriter:
    def __init__(self, document: Document, body: Body, *, checked: bool = True) -> None:
        self._shapes = shapes_of(document)
        self._is_undeclared = body is ANY_BODY
        self._offered = ["*/*"] if self._is_undeclared else [each.media_type for each in body.contents]
        self._content, self._kind = _choose(self._shapes, body)
        self._media_type = _concrete(self._content.media_type, self._kind)
        if self._kind is Kind.MULTIPART and document.openapi == (3, 0):
            # Styles came to multipart with 3.1. Before that only deepObject is meant, as by Stripe.
            unstyled = {
                name: how if how.style == "deepObject" else replace(how, style=None)
                for name, how in self._content.encoding.items()
            }
            self._content = replace(self._content, encoding=unstyled)
        is_form = self._kind in (Kind.URLENCODED, Kind.MULTIPART)
        self._form = form_for(self._shapes, self._content) if is_form else None
        place = Place.MULTIPART if self._kind is Kind.MULTIPART else Place.VALUE
        self.field = Field("body", self._schema(), body.required, body.description, place)
        self.declared = self._shapes.properties(self._content.schema)
        types = self._shapes.types(self._content.schema)
        self.is_unchecked = not checked and (is_form or self._kind is Kind.JSON)
        if self.is_unchecked:
            allowed = ["object"] if is_form else sorted({"object", "array", *types} - {"file"})
            self.field = unchecked(self.field, allowed)

    def write(self, value: Any, settled: TakenNames) -> tuple[str, bytes]:
        """The Content-Type and the bytes."""
        with refusing("body"):
            if self._is_undeclared and media.is_file(value) and "content_type" in value:
                return self._file(media.read_file(value))
            if self._kind is Kind.JSON:
                return self._media_type, media.encoded(media.json_text(value), self._media_type)
            if self._kind is Kind.BINARY and media.is_file(value):
                return self._file(media.read_file(value))
            if self._form is None and media.essence(self._media_type) == media.URLENCODED:
                for pair in filter(None, re.split("[&;]", media.plain_text(value))):
                    settled.refuse(unquote_plus(pair.partition("=")[0]))
            if self._form is None:
                return self._media_type, media.encoded(media.plain_text(value), self._media_type)
            if not isinstance(value, dict):
                raise Unsendable("is a form, and must be an object")
            if self._kind is Kind.MULTIPART:
                return self._form.multipart(value, self._media_type, settled)
            return self._media_type, _in_charset(
                urlencoded(self._form.pairs(value, "body", settled)), self._media_type
            )

    def _file(self, file: media.File) -> tuple[str, bytes]:
        if file.content_type is None:
            return self._media_type, file.data
        # Bytes sent as JSON or as a form would pass by the schema that the document has for those.
        structured = media.is_json(file.content_type) or media.essence(file.content_type).startswith(
            (media.URLENCODED, "multipart/")
        )
        if structured or not any(media.covers(offered, file.content_type) for offered in self._offered):
            raise Unsendable(
                f"has a content_type that is not one for a file of {', '.join(self._offered[:20])}"
            )
        return file.content_type, file.data

    def _schema(self) -> Any:
        schema = self._content.schema
        types = self._shapes.types(schema)
        if self._kind is Kind.JSON:
            return schema
        if self._form is not None:
            return schema or _ANY_OBJECT
        text = schema if types == {"string"} else {"type": "string", "contentMediaType": self._media_type}
        return text if self._kind is Kind.TEXT else {"anyOf": [text, FILE_SCHEMA]}


def body_of(document: Document, operation: Operation) -> Body | None:
    """The operation's body, unless there is nothing in it to send."""
    body = operation.body
    if body is None or not body.contents:
        return None
    if operation.method in ("GET", "HEAD") and not body.required:
        shapes = shapes_of(document)
        if all(shapes.is_empty(content.schema) for content in body.contents):
            return None
    return body


def form_for(shapes: Shapes, content: Content) -> Form:
    for name, how in content.encoding.items():
        if how.style and how.style not in STYLES["query"]:
            raise NotShareable(f"the form field {name} has the style {how.style}, which a form cannot take")
    fields = shapes.properties(content.schema)
    return Form(content.encoding, {name: _is_object(shapes, field) for name, field in fields.items()})


def _in_charset(form: str, media_type: str) -> bytes:
    if "charset" in media_type.lower() and "utf-8" not in media_type.lower():
        form = _ESCAPED_NON_ASCII.sub(lambda run: quote(media.encoded(unquote(run[0]), media_type), ""), form)
    return form.encode()


def _is_object(shapes: Shapes, field: Any) -> bool:
    items = [part["items"] for part in shapes.parts(field) if "items" in part]
    return any(shapes.properties(schema) for schema in [field, *items])


def _choose(shapes: Shapes, body: Body) -> tuple[Content, Kind]:
    usable = [(content, kind) for content in body.contents if (kind := _kind(shapes, content)) is not None]
    if not usable:
        offered = body.contents[0].media_type
        if media.is_media_type(offered):
            raise NotShareable(f"its {media.essence(offered)} body does not name its parts")
        raise NotShareable(f"its body's media type, {offered[:80]!r}, is not valid")

    def rank(choice: tuple[Content, Kind]) -> tuple[bool, bool, Kind, bool, bool]:
        content, kind = choice
        carries_files = kind is Kind.MULTIPART and shapes.has_files(content.schema)
        is_plain_json = media.essence(content.media_type) == media.JSON
        return not carries_files, content.schema is None, kind, "*" in content.media_type, not is_plain_json

    return min(usable, key=rank)


def _kind(shapes: Shapes, content: Content) -> Kind | None:
    if not media.is_media_type(content.media_type):
        return None
    name = media.essence(content.media_type)
    if media.is_json(name):
        return Kind.JSON
    types = shapes.types(content.schema)
    has_fields = not types or "object" in types
    if name == media.URLENCODED:
        return Kind.URLENCODED if has_fields else Kind.TEXT
    if name.startswith("multipart/"):
        return Kind.MULTIPART if has_fields else None
    if name in ("*/*", "application/*") and types - {"string", "file"}:
        return Kind.JSON
    return Kind.TEXT if name.startswith("text/") or name.endswith(_TEXT_SUFFIXES) else Kind.BINARY


def _concrete(media_type: str, kind: Kind) -> str:
    """A range such as text/* cannot be sent as a Content-Type."""
    if "*" not in media.essence(media_type):
        return media_type
    if kind is Kind.TEXT:
        return "text/plain" if media_type.startswith("text/") else media_type.replace("*+", "")
    return {Kind.JSON: media.JSON, Kind.MULTIPART: "multipart/form-data"}.get(kind, media.OCTETS)
