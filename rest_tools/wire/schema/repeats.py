"""Moves parts that a schema writes out more than once into `$defs`."""

from collections import Counter
from typing import Any

from rest_tools.wire.schema.tree import Schema, compact, map_subschemas

_SMALLEST_WORTH_SHARING = 40


def share_repeats(schema: Schema) -> Schema:
    numbers: dict[str, int] = {}
    distinct: list[Any] = []  # each with the numbers of its subschemas in their place
    sizes: list[int] = []

    def number(node: Any) -> int:
        inner: list[int] = []

        def note(member: Any) -> int:
            inner.append(number(member))
            return inner[-1]

        outline = map_subschemas(node, note) if isinstance(node, dict) else node
        text = compact(outline)
        if text not in numbers:
            numbers[text] = len(distinct)
            distinct.append(outline)
            sizes.append(len(text) + sum(sizes[member] for member in inner))
            uses.update(inner)
        return numbers[text]

    def written(index: int) -> Any:
        outline = distinct[index]
        return map_subschemas(outline, placed) if isinstance(outline, dict) else outline

    def placed(index: int) -> Any:
        if uses[index] < 2 or sizes[index] < _SMALLEST_WORTH_SHARING:
            return written(index)
        name = f"r--{index}"
        if name not in shared:
            shared[name] = written(index)
        return {"$ref": f"#/$defs/{name}"}

    uses: Counter[int] = Counter()
    shared: dict[str, Any] = {}
    result: Schema = written(number(schema))
    return result | {"$defs": result.get("$defs", {}) | shared}
