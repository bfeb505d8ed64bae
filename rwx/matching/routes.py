"""The path templates of one sidecar, as a tree that a call's segments walk down."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from rwx.matching.paths import Segments, decoded, split
from rwx.verdict import Letter

_VARIABLE = re.compile(r"\{[^{}]*\}")

Pieces = tuple[str, ...]
"""The fixed text around the variables of a segment: `{id}:pay` is `("", ":pay")`."""

_ANY: Pieces = ("", "")


class Route(NamedTuple):
    key: str
    letter: Letter
    position: int
    literals: int
    """Segments without a variable."""

    specificity: int
    """Segments with any fixed text."""


@dataclass(slots=True)
class _Node:
    literal: dict[str, "_Node"] = field(default_factory=dict)
    templated: dict[Pieces, "_Node"] = field(default_factory=dict)
    routes: list[Route] = field(default_factory=list)


class Routes:
    def __init__(self) -> None:
        self._roots: dict[str, _Node] = {}
        self._count = 0

    def add(self, method: str, template: str, key: str, letter: Letter) -> None:
        node = self._roots.setdefault(method, _Node())
        literals = specificity = 0
        # Some documents tell operations on one path apart by a query or a fragment, which we do not see.
        for segment in split(re.split(r"[?#]", _VARIABLE.sub("{}", template))[0]):
            pieces = tuple(decoded(segment.split("{}")))
            specificity += any(pieces)
            if len(pieces) == 1:
                literals += 1
                node = node.literal.setdefault(pieces[0], _Node())
            else:
                node = node.templated.setdefault(pieces, _Node())
        node.routes.append(Route(key, letter, self._count, literals, specificity))
        self._count += 1

    def fitting(self, method: str, segments: Segments) -> list[Route]:
        nodes = [self._roots[method]] if method in self._roots else []
        for segment in segments:
            below = []
            for node in nodes:
                if segment in node.literal:
                    below.append(node.literal[segment])
                for pieces, child in node.templated.items():
                    if pieces == _ANY or fits(pieces, segment):
                        below.append(child)
            if not below:
                return []
            nodes = below
        return [route for node in nodes for route in node.routes]


def best_of(routes: Iterable[Route]) -> tuple[Route, bool]:
    """The route with the most literal segments, the tightest on a draw, and whether there was a draw.

    Servers differ on whether `{id}:pay` outranks `{id}`, so it counts as a draw that the tighter wins.
    """
    distinct = set(routes)
    most = max(route.literals for route in distinct)
    rivals = [route for route in distinct if route.specificity >= most]
    best = max(rivals, key=lambda route: (route.letter, route.specificity, -route.position))
    return best, sum(route.specificity >= best.specificity for route in rivals) > 1


def fits(pieces: Pieces, segment: str) -> bool:
    """Each variable takes at least one character. Taking the fewest never needs backtracking."""
    first, *middle, last = pieces
    if not (segment.startswith(first) and segment.endswith(last)):
        return False
    position = len(first)
    for piece in middle:
        position = segment.find(piece, position + 1)
        if position < 0:
            return False
        position += len(piece)
    return position < len(segment) - len(last)
