"""Finding an operation by what a person typed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from autopilot.errors import Invalid, NotFound
from autopilot.text import shorten, suggestion


class OperationNames:
    def __init__(self, aliases: Mapping[str, Iterable[str | None]]) -> None:
        """`aliases` has each operation's key ("GET /pets"), with its other names such as its operationId."""
        self._keys: defaultdict[str, list[str]] = defaultdict(list)
        for key, names in aliases.items():
            for name in {key, *filter(None, names)}:
                self._keys[name].append(key)

    def find(self, name: str) -> str:
        method, _, path = name.strip().partition(" ")
        keys = self._keys.get(name.strip()) or self._keys.get(f"{method.upper()} {path.strip()}")
        if not keys:
            example = next((key for key in self._keys if key.startswith(f"{name.upper()} /")), None)
            advice = f' Put a method and its path in quotes, as in "{example}".' if example else ""
            raise NotFound(
                f"There is no operation {shorten(name, 120)}.{advice or suggestion(name, self._keys)}",
                code="unknown_operation",
            )
        if len(keys) > 1:
            choices = " or ".join(f'"{key}"' for key in keys[:5])
            raise Invalid(f"More than one operation is called {name}. Say {choices}.", code="ambiguous")
        return keys[0]
