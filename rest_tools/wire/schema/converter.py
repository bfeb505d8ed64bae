"""Translates one schema at a time, leaving a link wherever it refers to another.

Each schema of a document is translated once, however many operations use it, and a link is followed only
when someone asks. So neither recursion nor a bomb of references costs more than its size as written.
"""

import re
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from autopilot.schemas import pattern_keyword
from rest_tools.wire.errors import NotShareable
from rest_tools.wire.schema.keywords import Detail, plain_keywords
from rest_tools.wire.schema.loosening import complete_array, may_overlap, or_null
from rest_tools.wire.schema.shapes import Shapes, discriminator_tags, is_binary
from rest_tools.wire.schema.tree import (
    ALTERNATIVES,
    HOLDS_LIST,
    HOLDS_ONE,
    HOLDS_SCHEMAS,
    IN_PLACE,
    Schema,
    size_of,
)
from rest_tools.wire.schema.work import BYTES_PER_STEP, spend

MAX_INLINE_DEPTH = 12
"""Schemas nested deeper go to `$defs`, which keeps every walk over a published schema shallow."""

FILE_SCHEMA: Schema = {
    "type": "object",
    "properties": {
        "filename": {"type": "string"},
        "content_type": {"type": "string"},
        "base64": {"type": "string", "description": "The file's bytes, in Base64."},
    },
    "required": ["base64"],
    "additionalProperties": False,
}
# Before 3.1 whatever stands beside a $ref is ignored. These few are kept, as their authors meant.
_BESIDE_OLD_REFERENCES = ("$ref", "description", "nullable", "x-nullable")


class Place(Enum):
    VALUE = "value"
    MULTIPART = "multipart"  # the object whose fields are parts
    PART = "part"  # where binary text is given as a file


class Context(NamedTuple):
    place: Place = Place.VALUE
    read_only: frozenset[str] = frozenset()  # names that schemas applied beside this one mark so
    as_parent: bool = False  # inherited by one of its own alternatives, which must not be asked again


@dataclass(eq=False, slots=True)
class Link:
    name: str
    node: Any
    context: Context

    def __str__(self) -> str:
        return f"#/$defs/{self.name}"


@dataclass(eq=False, slots=True)
class Fragment:
    schema: Any = None
    size: int = 0
    links: list[Link] = field(default_factory=list)
    links_in_place: list[Link] = field(default_factory=list)  # those that apply to the fragment's own value


class _Position(NamedTuple):
    fragment: Fragment
    context: Context
    depth: int = 0
    in_place: bool = True


class Converter:
    def __init__(self, shapes: Shapes, detail: Detail) -> None:
        self.detail = detail
        self.too_large: set[object] = set()  # sets of fields that did not fit at this detail
        self._shapes = shapes
        self._links: dict[tuple[str, int, Context], Link] = {}
        self._fragments: dict[Link, Fragment] = {}

    def link(self, name: str, node: Any, context: Context) -> Link:
        key = (name, id(node), context)
        return self._links.get(key) or self._links.setdefault(key, Link(name, node, context))

    def follow(self, link: Link) -> Fragment:
        fragment = self._fragments.get(link)
        if fragment is None:
            fragment = Fragment()
            fragment.schema = self._convert(link.node, _Position(fragment, link.context))
            fragment.size = size_of(fragment.schema)
            spend(fragment.size // BYTES_PER_STEP)
            self._fragments[link] = fragment
        return fragment

    def _convert(self, node: Any, at: _Position) -> Any:
        if not isinstance(node, dict):
            return node if isinstance(node, bool) else {}
        spend(len(node) + len(at.context.read_only))
        if at.depth > MAX_INLINE_DEPTH:
            return {"$ref": self._linked("nested", node, at.context, at)}
        if "$ref" in node and not self._shapes.is_2020:
            node = {keyword: node[keyword] for keyword in _BESIDE_OLD_REFERENCES if keyword in node}
        schema = plain_keywords(node, self.detail)
        if at.context.place is Place.PART and is_binary(node):
            return FILE_SCHEMA | {key: schema[key] for key in ("description",) if key in schema}
        if "required" in node or not HOLDS_SCHEMAS.isdisjoint(node):
            at = self._add_subschemas(schema, node, at)
        for keyword in ("$dynamicRef", "$ref"):
            if keyword in node:
                schema["$ref"] = self._reference(node[keyword], at)
        if "array" in schema.get("type", ()) and "unevaluatedItems" not in schema:
            complete_array(schema)
        nullable = node.get("nullable") is True or node.get("x-nullable") is True
        return or_null(schema) if nullable and not self._shapes.is_2020 else schema

    def _add_subschemas(self, schema: Schema, node: Schema, at: _Position) -> _Position:
        """Returns the position for whatever else applies to the same value."""
        as_parent = at.context.as_parent
        read_only = at.context.read_only
        if "properties" in node or "allOf" in node or "$ref" in node:
            read_only |= self._shapes.read_only_names(node)
        at = _Position(at.fragment, Context(at.context.place, read_only), at.depth, at.in_place)
        for keyword, value in node.items():
            if (
                keyword not in HOLDS_SCHEMAS
                or keyword == "$defs"
                or (as_parent and keyword in ("anyOf", "oneOf"))
            ):
                continue
            if keyword == "items" and isinstance(value, list):
                # A list of one is how people mistake `items`; longer ones are the tuples of older drafts.
                keyword, value = ("items", value[0]) if len(value) == 1 else ("prefixItems", value)
            converted = self._held(keyword, value, node, _inside(keyword, at))
            if converted is not None:
                schema["anyOf" if keyword == "oneOf" and may_overlap(self._shapes, node) else keyword] = (
                    converted
                )
        if isinstance(names := node.get("required"), list):
            names = [str(name) for name in names if isinstance(name, str | int) and name not in read_only]
            if names:
                schema["required"] = list(dict.fromkeys(names))
        return at

    def _held(self, keyword: str, value: Any, node: Schema, at: _Position) -> Any:
        if keyword in HOLDS_ONE:
            return self._convert(value, at) if isinstance(value, dict | bool) else None
        if keyword in HOLDS_LIST:
            if not isinstance(value, list) or not value:
                return None
            if keyword == "allOf":
                return [self._inherited(member, node, at) for member in value]
            members = [self._convert(member, at) for member in value]
            return self._tagged(members, value, node) if keyword in ALTERNATIVES else members
        if not isinstance(value, dict):
            return None
        if keyword == "patternProperties" and any(pattern_keyword(name) != "pattern" for name in value):
            raise NotShareable("a schema has patternProperties that other validators could not read")
        omitted = self._shapes.read_only_names(node) if keyword == "properties" else ()
        return {name: self._convert(member, at) for name, member in value.items() if name not in omitted}

    def _inherited(self, member: Any, child: Schema, at: _Position) -> Any:
        """`Pet: oneOf [Cat]` with `Cat: allOf [Pet]` is common, and read literally it never ends."""
        if isinstance(member, dict) and "$ref" in member:
            parent = self._shapes.document.lookup(member["$ref"])
            if self._shapes.lists_alternative(parent, child):
                return {"$ref": self._reference(member["$ref"], at, as_parent=True)}
        return self._convert(member, at)

    def _tagged(self, members: list[Any], written: list[Any], node: Schema) -> list[Any]:
        """Ties each alternative to its values of the discriminator, where a mapping gives them all."""
        name, tags = discriminator_tags(node, written)
        if self.detail is Detail.BARE or not tags:
            return members
        return [
            {"allOf": [member, {"properties": {name: {"enum": own}}}]}
            for member, own in zip(members, tags, strict=True)
        ]

    def _reference(self, reference: Any, at: _Position, *, as_parent: bool = False) -> Link:
        target = self._shapes.document.lookup(reference)
        # Keeping only the names that matter to the target lets most uses share one translation of it.
        read_only = at.context.read_only
        if read_only:
            read_only = (read_only & self._shapes.required(target)) - self._shapes.read_only_names(target)
        name = re.sub(r"[^A-Za-z0-9_.]+", "_", reference.rpartition("/")[2])[:80] or "schema"
        return self._linked(name, target, Context(at.context.place, read_only, as_parent), at)

    def _linked(self, name: str, node: Any, context: Context, at: _Position) -> Link:
        link = self.link(name, node, context)
        at.fragment.links.append(link)
        if at.in_place:
            at.fragment.links_in_place.append(link)
        return link


def _inside(keyword: str, at: _Position) -> _Position:
    if keyword in IN_PLACE:
        # Dropping a read-only name from `required` under these would turn the condition round.
        context = Context(at.context.place) if keyword in ("not", "if") else at.context
        return _Position(at.fragment, context, at.depth + 1, at.in_place)
    place = at.context.place
    is_part = place is Place.MULTIPART or (place is Place.PART and keyword == "items")
    return _Position(at.fragment, Context(Place.PART if is_part else Place.VALUE), at.depth + 1, False)
