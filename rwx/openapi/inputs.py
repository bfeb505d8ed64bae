"""Parameters and request bodies as OpenAPI 3 writes them."""

from typing import Any

from rwx.openapi.errors import DocumentError
from rwx.openapi.fields import flag, mapping, required_mapping, text
from rwx.openapi.model import Body, Content, Encoding, Parameter
from rwx.openapi.references import References

DEFAULT_STYLES = {
    "path": "simple",
    "query": "form",
    "querystring": "form",
    "header": "simple",
    "cookie": "form",
}
_SCHEMA_FIELDS = (
    *("type", "format", "items", "default", "enum", "pattern", "multipleOf", "uniqueItems", "x-nullable"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)


def declared_parameters(references: References, *owners: dict[str, Any]) -> list[dict[str, Any]]:
    """The parameter objects of a path item and its operation. A later one replaces its namesake."""
    found = {}
    for owner in owners:
        declared = owner.get("parameters") or []
        if not isinstance(declared, list):
            raise DocumentError("its parameters are not a list")
        for node in declared:
            source = required_mapping(references.resolve(node), "a parameter")
            name, location = text(source.get("name")), text(source.get("in"))
            if not name and location != "body":
                raise DocumentError("a parameter has no name")
            found[location, name.lower() if location == "header" else name] = source
    return list(found.values())


def location_of(source: dict[str, Any]) -> str:
    location = text(source.get("in"))
    if location not in DEFAULT_STYLES:
        raise DocumentError(f"the parameter {source.get('name')!r} has no known location (in: {location})")
    return location


def schema_of(source: dict[str, Any]) -> Any:
    """A parameter's schema. Swagger writes its keywords on the parameter, as do half-converted documents."""
    if "schema" in source:
        return source["schema"]
    return {field: source[field] for field in _SCHEMA_FIELDS if field in source}


def is_multi_segment(source: dict[str, Any]) -> bool:
    return flag(source.get("x-multi-segment")) or flag(source.get("x-ms-skip-url-encoding"))


def read_parameter(source: dict[str, Any], references: References) -> Parameter:
    location = location_of(source)
    style = text(source.get("style")) or DEFAULT_STYLES[location]
    content = next(iter(_contents(source.get("content"), references)), None)
    return Parameter(
        name=text(source["name"]),
        location=location,
        required=location == "path" or flag(source.get("required")),
        style=style,
        explode=flag(source.get("explode"), default=style == "form"),
        schema=content.schema if content else schema_of(source),
        description=text(source.get("description")),
        allow_reserved=flag(source.get("allowReserved")),
        content=content,
        multi_segment=is_multi_segment(source),
    )


def read_body(node: Any, references: References) -> Body | None:
    if node is None:
        return None
    source = required_mapping(references.resolve(node), "its request body")
    contents = _contents(source.get("content"), references)
    return Body(flag(source.get("required")), text(source.get("description")), contents)


def _contents(declared: Any, references: References) -> tuple[Content, ...]:
    contents = []
    for media_type, node in required_mapping(declared or {}, "a content field").items():
        source = required_mapping(references.resolve(node) or {}, f"the content {media_type}")
        encoding = {name: _encoding(mapping(how)) for name, how in mapping(source.get("encoding")).items()}
        contents.append(Content(media_type.strip(), source.get("schema"), encoding))
    return tuple(contents)


def _encoding(source: dict[str, Any]) -> Encoding:
    styled = not source.keys().isdisjoint(("style", "explode", "allowReserved"))
    style = text(source.get("style")) or "form"
    return Encoding(
        content_type=text(source.get("contentType")) or None,
        style=style if styled else None,
        explode=flag(source.get("explode"), default=style == "form"),
        allow_reserved=flag(source.get("allowReserved")),
    )
