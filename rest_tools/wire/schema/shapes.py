"""Questions about schemas as a document wrote them, answered through `$ref`, `allOf` and alternatives."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from rest_tools.wire.errors import NotShareable
from rest_tools.wire.schema.tree import ALTERNATIVES, Schema
from rest_tools.wire.schema.work import spend
from rwx.openapi import Document

_MAX_PARTS = 2000
_Answer = TypeVar("_Answer")


def _remembered(question: Callable[["Shapes", Any], _Answer]) -> Callable[["Shapes", Any], _Answer]:
    @wraps(question)
    def ask(shapes: "Shapes", node: Any) -> _Answer:
        key = (question, id(node))
        if key not in shapes.answers:
            # Holding the node keeps its id from being used again.
            shapes.answers[key] = (node, question(shapes, node))
        answer: _Answer = shapes.answers[key][1]
        return answer

    return ask


class Shapes:
    def __init__(self, document: Document) -> None:
        self.document: Document = weakref.proxy(document)
        self.is_2020 = document.openapi >= (3, 1)
        self.answers: dict[tuple[object, int], tuple[Any, Any]] = {}

    def parts(self, node: Any, through: tuple[str, ...] = ("allOf", *ALTERNATIVES)) -> list[Schema]:
        """The schema, and every schema that it applies to the same value."""
        found: dict[int, Schema] = {}
        pending, steps = [node], 0
        while pending:
            part, steps = pending.pop(), steps + 1
            if not isinstance(part, dict) or id(part) in found:
                continue
            found[id(part)] = part
            steps += len(_properties(part)) + len(_listed(part.get("required", [])))
            if len(found) > _MAX_PARTS:
                spend(steps)
                raise NotShareable(f"a schema is composed of more than {_MAX_PARTS} others")
            if "$ref" in part:
                pending.append(self.document.lookup(part["$ref"]))
            for keyword in through:
                if isinstance(part.get(keyword), list):
                    pending.extend(reversed(part[keyword]))
        spend(steps)
        return list(found.values())

    @_remembered
    def types(self, node: Any) -> frozenset[str]:
        """The types that it names or implies. None means that it does not say."""
        types: set[str] = set()
        for part in self.parts(node):
            declared = part.get("type", "object" if "properties" in part else None)
            types.update(kind for kind in _listed(declared) if isinstance(kind, str))
        return frozenset(types - {"null"})

    @_remembered
    def properties(self, node: Any) -> dict[str, Any]:
        return {name: member for part in self.parts(node) for name, member in _properties(part).items()}

    @_remembered
    def required(self, node: Any) -> frozenset[str]:
        names = (name for part in self.parts(node) for name in _listed(part.get("required")))
        return frozenset(name for name in names if isinstance(name, str))

    @_remembered
    def read_only_names(self, node: Any) -> frozenset[str]:
        return frozenset(
            name
            for part in self.parts(node, ("allOf",))
            for name, member in _properties(part).items()
            if self.is_read_only(member)
        )

    def is_read_only(self, node: Any) -> bool:
        if not isinstance(node, dict):
            return False
        if "readOnly" in node or ("$ref" not in node and "allOf" not in node):
            return node.get("readOnly") is True
        return any(part.get("readOnly") is True for part in self.parts(node, ("allOf",)))

    @_remembered
    def has_files(self, node: Any) -> bool:
        """Whether a field of this object is a file or a list of files."""
        fields = [part for member in self.properties(node).values() for part in self.parts(member)]
        items = [part for field in fields for part in self.parts(field.get("items"))]
        return any(map(is_binary, fields + items))

    def is_empty(self, node: Any) -> bool:
        """Whether it describes nothing that a caller could fill in."""
        open_ended = any(part.get("additionalProperties", False) is not False for part in self.parts(node))
        return self.types(node) <= {"object"} and not self.properties(node) and not open_ended

    def lists_alternative(self, parent: Any, child: Schema) -> bool:
        return isinstance(parent, dict) and id(child) in self._alternatives(parent)

    @_remembered
    def _alternatives(self, node: Any) -> frozenset[int]:
        members = (member for keyword in ALTERNATIVES for member in _listed(node.get(keyword)))
        return frozenset(id(self.document.resolve(member)) for member in members)


def is_binary(node: Schema) -> bool:
    if node.get("type") == "file" or (
        node.get("format") in ("binary", "file") and node.get("type") != "array"
    ):
        return True
    media_type = node.get("contentMediaType")
    return isinstance(media_type, str) and "json" not in media_type and "contentEncoding" not in node


def discriminator_tags(node: Schema, alternatives: list[Any]) -> tuple[str, list[list[str]]]:
    """The discriminating field and each alternative's values of it, or none unless all have some."""
    match node.get("discriminator"):
        case {"propertyName": str(name), "mapping": dict(mapping), **rest} if "defaultMapping" not in rest:
            by_schema: dict[str, list[str]] = {}
            for tag, target in mapping.items():
                by_schema.setdefault(str(target).rpartition("/")[2], []).append(tag)
            references = (each.get("$ref") if isinstance(each, dict) else None for each in alternatives)
            tags = [by_schema.get(str(reference).rpartition("/")[2], []) for reference in references]
            if all(tags):
                return name, tags
    return "", []


def _properties(node: Schema) -> dict[str, Any]:
    properties = node.get("properties")
    return properties if isinstance(properties, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


_shapes: weakref.WeakKeyDictionary[Document, Shapes] = weakref.WeakKeyDictionary()


def shapes_of(document: Document) -> Shapes:
    return _shapes.get(document) or _shapes.setdefault(document, Shapes(document))
