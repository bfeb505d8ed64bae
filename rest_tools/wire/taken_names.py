"""Keeps names that a caller chooses, the keys of an object, from standing in for other parameters."""

import re
from collections.abc import Iterable

from autopilot.schemas import field_name
from rest_tools.wire.errors import Unsendable

METHOD_OVERRIDES = ("_method", "x-http-method-override", "x-http-method", "x-method-override", "$httpMethod")


def steps(name: str) -> tuple[str, ...]:
    """A name as the laxest servers read it: in any case, with `a.b` for `a_b`, and `a[b]` as b inside a."""
    pieces = re.split(r"[\[\]]+", name.partition("\0")[0].strip().casefold())
    return tuple(re.sub(r"[ .]", "_", piece) for piece in pieces if piece)


class TakenNames:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = {steps(name) for name in names} - {()}
        self._parents = {name[:length] for name in self._names for length in range(1, len(name))}
        self._longest = max(map(len, self._names), default=0)

    def __contains__(self, name: str) -> bool:
        """Whether a server could take the name for a taken one, for a part of one, or for its parent."""
        path = steps(name)
        return path in self._parents or any(path[: n + 1] in self._names for n in range(self._longest))

    def refuse(self, name: str) -> None:
        if not name:
            raise Unsendable("has an empty key")
        if name in self:
            raise Unsendable(f"would set {field_name([name])}, which is not this field's to set")
