"""All the paths of a document, as a tree that tells which of them an address fits."""

import re
import sys
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from rest_tools.wire.slashes import spanning
from rest_tools.wire.urls import PLACEHOLDER, path_of
from rwx.matching.routes import Pieces, fits
from rwx.openapi import Document, Operation

Shape = int
"""The hash of a path without its placeholders' names. Operations of one shape differ by method or query."""

_SEGMENT = re.compile(r"(?:\{[^{}]+\}|[^/])+")
_known: weakref.WeakKeyDictionary[Document, dict[str, "Routes"]] = weakref.WeakKeyDictionary()


class Segment(NamedTuple):
    pieces: Pieces
    placeholders: list[str]
    shape: Shape  # of the path up to its end


@dataclass(slots=True, eq=False)
class _Node:
    shape: Shape = 0
    ending: Pieces = ()  # what the last of several segments must fit
    literal: dict[str, "_Node"] = field(default_factory=dict)
    templated: dict[tuple[Pieces, bool], "_Node"] = field(default_factory=dict)  # and whether it spans
    operations: list[Operation] = field(default_factory=list)


class Routes:
    def __init__(self, document: Document, base: str) -> None:
        self._root = _Node()
        for operation in (*document.operations, *(Operation("", path) for path in document.unread_paths)):
            path, spans = path_of(operation.path), spanning(operation)
            self._add(path, operation, spans)
            # An operation with a server of its own may still lie below this one's.
            if (own := _base_of(operation)) != base and (own + path).startswith(f"{base}/"):
                self._add((own + path).removeprefix(base), operation, spans)

    def _add(self, path: str, operation: Operation, spans: set[str]) -> None:
        node = self._root
        for pieces, names, shape in segments_of(path):
            child = _Node(shape, ("", *pieces[1:]))
            if names:
                node = node.templated.setdefault((pieces, any(name in spans for name in names)), child)
            else:
                node = node.literal.setdefault(pieces[0], child)
        node.operations.append(operation)

    def fitting(
        self, segments: list[str], widths: Mapping[Shape, int], elsewhere: int = 1
    ) -> dict[Operation, Shape]:
        """A placeholder takes any number of segments if it spans, else up to the width of its place."""
        nodes = [self._root]
        unfinished: dict[_Node, int] = {}  # placeholders that can take more, with how many segments
        for segment in map(_folded, segments):
            below = [node for node in unfinished if fits(node.ending, f"/{segment}")]
            unfinished = {node: left - 1 for node, left in unfinished.items() if left > 1}
            for node in nodes:
                if segment in node.literal:
                    below.append(node.literal[segment])
                for (pieces, spans), child in node.templated.items():
                    if fits(pieces, segment):
                        below.append(child)
                    width = sys.maxsize if spans else widths.get(node.shape, elsewhere)
                    if width > 1 and segment.startswith(pieces[0]):
                        unfinished[child] = width - 1
            nodes = list(dict.fromkeys(below))
        return {operation: node.shape for node in nodes for operation in node.operations}


def routes_beside(document: Document, operation: Operation) -> Routes:
    """Built when a path value is first checked, and kept as long as the document."""
    known, base = _known.setdefault(document, {}), _base_of(operation)
    if base not in known:
        known[base] = Routes(document, base)
    return known[base]


def segments_of(path: str) -> list[Segment]:
    segments, shape = [], 0
    for parts in map(PLACEHOLDER.split, _SEGMENT.findall(path)):
        pieces = tuple(_folded(unquote(text)) for text in parts[::2])
        shape = hash((shape, pieces))
        segments.append(Segment(pieces, parts[1::2], shape))
    return segments


def _folded(text: str) -> str:
    # Express and ASP.NET ignore case, and in many routers a pattern's `$` lets a line end pass.
    return text.casefold().rstrip("\r\n")


def _base_of(operation: Operation) -> str:
    try:
        return urlsplit(operation.servers[0]).path.rstrip("/") if operation.servers else ""
    except ValueError:
        return ""
