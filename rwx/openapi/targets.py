"""Finds what an overlay's JSONPaths name, within one time limit."""

import time
from collections.abc import Iterable
from functools import partial
from typing import Any

from jsonpath import JSONPath, JSONPathEnvironment, JSONPathError, JSONPathMatch

from rwx.openapi.errors import OverlayError
from rwx.openapi.limits import MAX_NESTING

MAX_SECONDS = 60


class Finder:
    def __init__(self, root: dict[str, Any]) -> None:
        deadline = time.monotonic() + MAX_SECONDS

        class Timed(JSONPathMatch):
            """A match makes its children of its own class, so each step of a search looks at the clock."""

            def __init__(self, **fields: Any) -> None:
                if time.monotonic() > deadline:
                    raise OverlayError(f"takes too long: all overlays have {MAX_SECONDS} seconds.")
                super().__init__(**fields)

        self._start = partial(Timed, filter_context={}, obj=root, parent=None, path="$", parts=(), root=root)
        # Not strict, as published overlays write `.x-name` where the RFC wants `['x-name']`.
        self._language = JSONPathEnvironment()
        self._language.max_recursion_depth = MAX_NESTING + 1

    def find(self, query: Any) -> list[JSONPathMatch]:
        """Each value once, however often the path names it."""
        if not isinstance(query, str) or not query.lstrip().startswith("$"):
            raise OverlayError("needs a JSONPath that starts with $, such as $.paths['/pets'].get.")
        try:
            path = self._language.compile(query)
            if not isinstance(path, JSONPath):
                raise OverlayError("joins JSONPaths with | or &. Write an action for each.")
            matches: Iterable[JSONPathMatch] = [self._start()]
            for segment in path.segments:
                matches = segment.resolve(matches)
            return list({match.parts: match for match in matches}.values())
        except JSONPathError as error:
            raise OverlayError(
                f"has a JSONPath that cannot be read, {query.strip()[:200]}: {error.message}. "
                "A name that holds more than letters goes in brackets, as in $.paths['/pets']."
            ) from None
