"""Joins an operation's fields and all that they refer to into one schema of bounded size."""

import weakref
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from autopilot.schemas import AGENT_SCHEMA_BYTES
from rest_tools.wire.errors import NotShareable
from rest_tools.wire.schema.converter import MAX_INLINE_DEPTH, Context, Converter, Fragment, Link, Place
from rest_tools.wire.schema.keywords import Detail, described
from rest_tools.wire.schema.repeats import share_repeats
from rest_tools.wire.schema.shapes import shapes_of
from rest_tools.wire.schema.tree import ANNOTATIONS, HOLDS_SCHEMAS, Schema, map_subschemas, size_of
from rest_tools.wire.schema.work import BYTES_PER_STEP, spend
from rwx.openapi import Document

MAX_SCHEMA_BYTES = 64 * 1024
# Past these sizes sharing repeated parts is not worth a try, which bounds the work for one operation.
_WORTH_ASSEMBLING = {
    Detail.FULL: MAX_SCHEMA_BYTES * 5 // 4,
    Detail.BRIEF: MAX_SCHEMA_BYTES * 3 // 2,
    Detail.BARE: MAX_SCHEMA_BYTES * 6,
}

_converters: weakref.WeakKeyDictionary[Document, list[Converter]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class Field:
    """One property of a tool's input, with its schema as the document wrote it."""

    name: str
    schema: Any
    required: bool
    description: str = ""
    place: Place = Place.VALUE


def input_schema(document: Document, fields: Sequence[Field]) -> Schema:
    """The fullest schema that fits the limit. It shares parts with others, so it must not be changed."""
    if document not in _converters:
        _converters[document] = [Converter(shapes_of(document), detail) for detail in Detail]
    tried = None
    for converter in _converters[document]:
        roots = [converter.link("field", field.schema, Context(field.place)) for field in fields]
        attempt = (*roots, *((field.name, field.required, field.description) for field in fields))
        fragments = None if attempt in converter.too_large else _reachable(converter, roots)
        if fragments is None:
            continue
        schema = _Assembly(fragments, roots, converter.detail).join(fields)
        if schema != tried:  # Else there was no prose to leave out.
            tried, size = schema, size_of(schema)
            spend(size // BYTES_PER_STEP)
            if size <= MAX_SCHEMA_BYTES:
                return schema
            spend(size // BYTES_PER_STEP)
            if size_of(schema := share_repeats(schema)) <= MAX_SCHEMA_BYTES:
                return schema
        converter.too_large.add(attempt)
    raise NotShareable(
        f"its input schema is over {MAX_SCHEMA_BYTES // 1024} KiB, even without descriptions and examples"
    )


def _reachable(converter: Converter, roots: list[Link]) -> dict[Link, Fragment] | None:
    fragments: dict[Link, Fragment] = {}
    room = _WORTH_ASSEMBLING[converter.detail]
    pending = list(roots)
    while pending and room >= 0:
        link = pending.pop()
        if link not in fragments:
            fragment = fragments[link] = converter.follow(link)
            room -= fragment.size
            pending += fragment.links
    spend(len(fragments) + sum(len(each.links) for each in fragments.values()))
    if room < 0:
        return None
    _refuse_endless(fragments)
    return fragments


def _refuse_endless(fragments: dict[Link, Fragment]) -> None:
    graph = {link: fragment.links_in_place for link, fragment in fragments.items() if fragment.links_in_place}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        name = error.args[1][0].name
        raise NotShareable(f"the schema {name} is defined by a $ref to itself, in a circle") from None


class _Assembly:
    """Writes a linked schema out in place if it is used once or all stays small, and in `$defs` otherwise."""

    def __init__(self, fragments: dict[Link, Fragment], roots: list[Link], detail: Detail) -> None:
        self._fragments = fragments
        self._roots = roots
        self._detail = detail
        uses = Counter(link for fragment in fragments.values() for link in fragment.links)
        self._shared = {link for link, count in uses.items() if count > 1}
        if self._shared and sum(each.size for each in fragments.values()) <= AGENT_SCHEMA_BYTES:
            self._shared -= self._affordable()
        self._names: dict[Link, str] = {}
        self._namesakes: Counter[str] = Counter()
        self._undefined: list[Link] = []

    def join(self, fields: Sequence[Field]) -> Schema:
        properties = {}
        for field, root in zip(fields, self._roots, strict=True):
            member = self._written(root, 0)
            if not isinstance(member, dict):
                member = {} if member else {"not": {}}
            description = described(field.description, self._detail)
            properties[field.name] = member | {"description": description} if description else member
        schema: Schema = {"type": "object", "properties": properties}
        if required := [field.name for field in fields if field.required]:
            schema["required"] = required
        schema["additionalProperties"] = False
        while self._undefined:
            link = self._undefined.pop()
            schema.setdefault("$defs", {})[self._names[link]] = self._written(link, 0)
        return schema

    def _affordable(self) -> set[Link]:
        """The links that lead to no recursion, if agents could still take the schema with all written out."""
        sorter = TopologicalSorter({link: fragment.links for link, fragment in self._fragments.items()})
        with suppress(CycleError):
            sorter.prepare()
        sizes: dict[Link, int] = {}

        def full_size(link: Link) -> int:
            fragment = self._fragments[link]
            return fragment.size + sum(sizes.get(inner, 0) for inner in fragment.links)

        while ready := sorter.get_ready():
            sizes.update((link, full_size(link)) for link in ready)
            sorter.done(*ready)
        recursive = self._fragments.keys() - sizes.keys() - set(self._roots)
        total = sum(map(full_size, [*self._roots, *recursive]))
        return set(sizes) if total <= AGENT_SCHEMA_BYTES else set()

    def _written(self, link: Link, depth: int) -> Any:
        fragment = self._fragments[link]
        return self._resolved(fragment.schema, depth) if fragment.links else fragment.schema

    def _resolved(self, schema: Any, depth: int) -> Any:
        if not isinstance(schema, dict):
            return schema
        if not HOLDS_SCHEMAS.isdisjoint(schema):
            resolved = map_subschemas(schema, lambda member: self._resolved(member, depth + 1))
        elif "$ref" in schema:
            resolved = dict(schema)
        else:
            return schema
        link = resolved.pop("$ref", None)
        if link is None:
            return resolved
        if link in self._shared or depth > MAX_INLINE_DEPTH:
            return {"$ref": f"#/$defs/{self._name(link)}"} | resolved
        target = self._written(link, depth + 1)
        if isinstance(target, dict) and resolved.keys() <= ANNOTATIONS:
            return target | resolved if resolved else target
        return resolved | {"allOf": [target, *resolved.get("allOf", ())]}

    def _name(self, link: Link) -> str:
        if link not in self._names:
            stem = "d" if self._detail is Detail.BARE else link.name
            self._namesakes[stem] += 1
            count = self._namesakes[stem]
            # No link's name holds a hyphen, so a numbered name clashes with none.
            self._names[link] = stem if count == 1 else f"{stem}-{count}"
            self._undefined.append(link)
        return self._names[link]
