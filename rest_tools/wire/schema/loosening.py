"""Where a schema, read to the letter, would refuse what its author means to allow."""

from rest_tools.wire.schema.shapes import Shapes
from rest_tools.wire.schema.tree import ANNOTATIONS, Schema

_COMPOSING = frozenset({"$ref", "allOf", "anyOf", "oneOf", "not", "if", "const"})


def may_overlap(shapes: Shapes, node: Schema) -> bool:
    """Whether the alternatives of a oneOf may share a value that no author means to forbid."""
    if "anyOf" in node:
        return False
    members = node["oneOf"]
    types = [shapes.types(member) for member in members]
    texts = [member for member, own in zip(members, types, strict=True) if own == {"string"}]
    return (
        "discriminator" in node
        or ({"integer"} in types and {"number"} in types)  # 1 is both.
        or sum(own == {"array"} for own in types) > 1  # So is [].
        or any(shapes.read_only_names(member) & shapes.required(member) for member in members)
        or (len(texts) > 1 and any("format" in part for text in texts for part in shapes.parts(text)))
    )


def complete_array(schema: Schema) -> None:
    """Model providers insist on `items`. An enum of plain values on an array is meant for its items."""
    items = schema.setdefault("items", {})
    if (
        schema["type"] == "array"
        and "enum" in schema
        and not any(isinstance(c, list) for c in schema["enum"])
    ):
        choices = schema.pop("enum")
        if isinstance(items, dict) and items.get("type", "string") == "string":
            schema["items"] = {"enum": choices} | items


def or_null(schema: Schema) -> Schema:
    if not _COMPOSING.isdisjoint(schema):
        rules = {key: value for key, value in schema.items() if key not in ANNOTATIONS}
        alternatives = rules["anyOf"] if rules.keys() == {"anyOf"} else [rules]
        notes = {key: value for key, value in schema.items() if key in ANNOTATIONS}
        return notes | {"anyOf": [*alternatives, {"type": "null"}]}
    if kind := schema.get("type"):
        schema["type"] = list(dict.fromkeys([*([kind] if isinstance(kind, str) else kind), "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
