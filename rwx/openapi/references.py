"""Follows `$ref`s inside one document. Nothing is ever fetched."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from rwx.openapi.errors import BrokenReference
from rwx.openapi.fields import mapping

MAX_CHAIN = 64


class References:
    def __init__(self, raw: Any) -> None:
        self._raw = raw
        self._targets: dict[str, Any] = {}

    def lookup(self, reference: Any) -> Any:
        """What one reference points at, which may be another reference."""
        if not isinstance(reference, str):
            raise BrokenReference("a $ref is not text")
        if reference not in self._targets:
            self._targets[reference] = self._find(reference)
        return self._targets[reference]

    def resolve(self, node: Any) -> Any:
        """The end of a chain of references, or the node itself if it is no reference."""
        for _ in range(MAX_CHAIN):
            if not isinstance(node, dict) or "$ref" not in node:
                return node
            reference = node["$ref"]
            node = self.lookup(reference)
        raise BrokenReference(
            f"the $ref {reference[:200]} leads round in a circle, or through more than {MAX_CHAIN} others"
        )

    def _find(self, reference: str) -> Any:
        address, _, fragment = reference.partition("#")
        node: Any = self._raw
        if address and address != mapping(self._raw).get("$self"):
            node = self._named.get(address)
            if node is None:
                raise BrokenReference(f"the external $ref {reference[:200]} was not read at import")
        fragment = unquote(fragment)
        try:
            if fragment and not fragment.startswith("/"):
                return self._named[f"#{fragment}"]
            if fragment.startswith("/$defs/") and node is self._raw and "$defs" not in node:
                node = {"$defs": self._definitions}
            for token in fragment.split("/")[1:]:
                key = token.replace("~1", "/").replace("~0", "~")
                node = node[int(key)] if isinstance(node, list) and key.isdecimal() else node[key]
        except (LookupError, TypeError, ValueError):
            raise BrokenReference(f"the $ref {reference[:200]} points at nothing") from None
        return node

    @cached_property
    def _named(self) -> dict[str, Any]:
        """Schemas that name themselves with `$id` or `$anchor`."""
        return {
            prefix + node[keyword]: node
            for node in self._objects()
            for keyword, prefix in (("$id", ""), ("$anchor", "#"), ("$dynamicAnchor", "#"))
            if isinstance(node.get(keyword), str)
        }

    @cached_property
    def _definitions(self) -> dict[str, Any]:
        """A schema pasted in whole still says #/$defs/Name. That is followed if it has one meaning."""
        found: dict[str, Any] = {}
        ambiguous = set()
        for node in self._objects():
            for name, schema in mapping(node.get("$defs")).items():
                if found.setdefault(name, schema) != schema:
                    ambiguous.add(name)
        return {name: schema for name, schema in found.items() if name not in ambiguous}

    def _objects(self) -> Iterator[dict[str, Any]]:
        pending: list[Any] = [self._raw]
        while pending:
            node = pending.pop()
            if isinstance(node, dict):
                yield node
                pending.extend(node.values())
            elif isinstance(node, list):
                pending.extend(node)
