"""Query parameters, as pairs."""

from typing import Any

from rest_tools.wire import media
from rest_tools.wire.bodies import form_for
from rest_tools.wire.errors import Unsendable
from rest_tools.wire.schema import shapes_of
from rest_tools.wire.styles import Pair, escape_all, escape_reserved, named_pairs
from rest_tools.wire.taken_names import TakenNames, steps
from rwx.openapi import Document, Parameter


def query_pairs(parameter: Parameter, value: Any) -> list[Pair]:
    name = parameter.name
    if parameter.content is not None:
        return [(name, escape_all(media.text_in(parameter.content.media_type, value)))]
    escape = escape_reserved if parameter.allow_reserved else escape_all
    pairs = named_pairs(name, value, parameter.style, parameter.explode, escape)
    if pairs or not parameter.required:
        return pairs
    if value is None:
        return [(name, "")]
    if isinstance(value, list):
        raise Unsendable("is required, and an empty list cannot be sent in a query")
    return []


def whole_query(
    document: Document, field: str, parameter: Parameter, value: Any, settled: TakenNames
) -> list[Pair]:
    """OpenAPI 3.2's `in: querystring`: one value, written in its media type, is all of the query."""
    content = parameter.content
    assert content is not None
    if media.essence(content.media_type) == media.URLENCODED and isinstance(value, dict):
        return form_for(shapes_of(document), content).pairs(value, field, settled)
    text = media.text_in(content.media_type, value)
    settled.refuse(text)
    return [("", escape_all(text))]


def check_names(parameter: Parameter, pairs: list[Pair], settled: TakenNames, declared: TakenNames) -> None:
    """An object's keys become names. None may be one that the provider settled, or another parameter's."""
    own = steps(parameter.name)
    for name in {name for name, _ in pairs}:
        if name == parameter.name and parameter.style != "deepObject":
            continue
        settled.refuse(name)
        if steps(name)[: len(own)] != own:
            declared.refuse(name)
