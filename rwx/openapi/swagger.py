"""Swagger 2.0's parameters, translated to OpenAPI 3's parameters and request body."""

from typing import Any

from rwx.openapi.errors import DocumentError
from rwx.openapi.fields import flag, mapping, text
from rwx.openapi.inputs import DEFAULT_STYLES, is_multi_segment, location_of, schema_of
from rwx.openapi.model import Body, Content, Encoding, Parameter

_DELIMITED = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
_URLENCODED = "application/x-www-form-urlencoded"
_MULTIPART = "multipart/form-data"


def read_swagger_inputs(
    declared: list[dict[str, Any]], consumes: tuple[str, ...]
) -> tuple[tuple[Parameter, ...], Body | None]:
    bodies = [source for source in declared if source.get("in") == "body"]
    fields = [source for source in declared if source.get("in") == "formData"]
    parameters = tuple(
        _parameter(source) for source in declared if source.get("in") not in ("body", "formData")
    )
    if bodies and fields:
        raise DocumentError("it has both a body parameter and form parameters")
    if bodies:
        return parameters, _body(bodies[-1], consumes)
    return parameters, _form(fields, consumes) if fields else None


def _style(source: dict[str, Any], default: str) -> tuple[str, bool]:
    if mapping(source.get("items")).get("collectionFormat", "csv") != "csv" and source["items"].get("items"):
        raise DocumentError(f"the parameter {source['name']!r} has lists in a list, not joined by commas")
    collection_format = text(source.get("collectionFormat"))
    return _DELIMITED.get(collection_format, default), collection_format == "multi"


def _parameter(source: dict[str, Any]) -> Parameter:
    location = location_of(source)
    style, explode = _style(source, DEFAULT_STYLES[location])
    return Parameter(
        name=text(source["name"]),
        location=location,
        required=location == "path" or flag(source.get("required")),
        style=style,
        explode=explode,
        schema=schema_of(source),
        description=text(source.get("description")),
        multi_segment=is_multi_segment(source),
    )


def _body(source: dict[str, Any], consumes: tuple[str, ...]) -> Body:
    contents = tuple(Content(kind, source.get("schema")) for kind in consumes or ("application/json",))
    return Body(flag(source.get("required")), text(source.get("description")), contents)


def _form(fields: list[dict[str, Any]], consumes: tuple[str, ...]) -> Body:
    properties, encoding = {}, {}
    for source in fields:
        name, schema = text(source["name"]), schema_of(source)
        if isinstance(schema, dict) and "description" in source:
            schema = {**schema, "description": source["description"]}
        properties[name] = schema
        if source.get("type") == "array":
            encoding[name] = Encoding(None, *_style(source, "form"))
    required = [text(source["name"]) for source in fields if flag(source.get("required"))]
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    content = Content(_form_type(fields, consumes), schema, encoding)
    return Body(bool(required), "", (content,), form_parameters=True)


def _form_type(fields: list[dict[str, Any]], consumes: tuple[str, ...]) -> str:
    if any(source.get("type") == "file" for source in fields):
        return _MULTIPART
    offered = (
        kind for form in (_URLENCODED, _MULTIPART) for kind in consumes if kind.lower().startswith(form)
    )
    return next(offered, _URLENCODED)
