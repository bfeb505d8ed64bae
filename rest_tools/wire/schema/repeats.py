"""Moves parts that a schema writes out more than once into `$defs`."""

from typing import Any

from rest_tools.wire.schema.tree import HOLDS_SCHEMAS, Schema, compact, map_subschemas

_SMALLEST_WORTH_SHARING = 40


def share_repeats(schema: Schema) -> Schema:
    parts = _Parts()
    top = parts.number(schema)
    result: Schema = parts.written(top) if any(map(parts.is_repeated, range(top))) else schema
    return result | {"$defs": result.get("$defs", {}) | parts.shared}


class _Parts:
    """The distinct subschemas, by number. Recursive closures would keep them until the collector ran."""

    def __init__(self) -> None:
        self.shared: dict[str, Any] = {}
        self._by_text: dict[str, int] = {}
        self._by_id: dict[int, int] = {}
        self._outlines: list[Any] = []  # each with the numbers of its subschemas in their place
        self._sizes: list[int] = []
        self._uses: list[int] = []
        self._open: list[int] = []  # the subschemas met so far of those being numbered

    def number(self, node: Any) -> int:
        if (number := self._by_id.get(id(node))) is None:
            start = len(self._open)
            is_leaf = not isinstance(node, dict) or HOLDS_SCHEMAS.isdisjoint(node)
            outline = node if is_leaf else map_subschemas(node, self.number)
            text = compact(outline)
            number = self._by_id[id(node)] = self._by_text.setdefault(text, len(self._outlines))
            if number == len(self._outlines):
                size = len(text)
                for member in self._open[start:]:
                    size += self._sizes[member]
                    self._uses[member] += 1
                self._outlines.append(outline)
                self._sizes.append(size)
                self._uses.append(0)
            del self._open[start:]
        self._open.append(number)
        return number

    def is_repeated(self, number: int) -> bool:
        return self._uses[number] > 1 and self._sizes[number] >= _SMALLEST_WORTH_SHARING

    def written(self, number: int) -> Any:
        outline = self._outlines[number]
        return map_subschemas(outline, self._placed) if isinstance(outline, dict) else outline

    def _placed(self, number: int) -> Any:
        if not self.is_repeated(number):
            return self.written(number)
        name = f"r--{number}"
        if name not in self.shared:
            self.shared[name] = self.written(number)
        return {"$ref": f"#/$defs/{name}"}
