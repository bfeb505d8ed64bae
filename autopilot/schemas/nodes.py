"""The subschemas of a schema, each knowing where its `$ref`s lead."""

from collections.abc import Hashable
from typing import Any


class Node:
    """A schema, with its keywords sorted by the types that they apply to. Threads share it."""

    def __init__(self, schema: Any, resolver: Any, targets: dict[Hashable, "Node"]) -> None:
        self.schema, self._resolver, self._targets = schema, resolver, targets
        self.plans: dict[type, tuple[list[Any], list[Any]]] = {}
        self.is_costly = False  # Only then is it worth asking what a check remembers.
        self._inner: dict[int | str, Node] = {}

    def inner(self, schema: Any) -> "Node":
        if (node := self._inner.get(id(schema))) is None:
            if isinstance(schema, Node):
                return schema
            resolver = self._resolver
            if isinstance(schema, dict) and "$id" in schema:
                resolver = resolver.in_subresource(_resource(schema))
            node = self._inner.setdefault(id(schema), Node(schema, resolver, self._targets))
        return node

    def target(self, reference: str) -> "Node":
        if reference not in self._inner:
            found = self._resolver.lookup(reference)
            scope = dict.fromkeys(reversed([uri for uri, _ in found.resolver.dynamic_scope()]))
            node = Node(found.contents, found.resolver, self._targets)
            self._inner[reference] = self._targets.setdefault((id(found.contents), *scope), node)
        return self._inner[reference]


def root_of(schema: Any) -> Node:
    """A `$ref` may lead into the schema or to a metaschema. Nothing is fetched."""
    from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]

    return Node(schema, REGISTRY.resolver_with_root(_resource(schema)), {})


def _resource(schema: Any) -> Any:
    from referencing.jsonschema import DRAFT202012

    return DRAFT202012.create_resource(schema)
