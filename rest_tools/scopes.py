"""The OAuth scopes that let a document's operation run."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from autopilot.services.oauth.scopes import Choices
from rwx.openapi import Document, Operation

_NO_SCOPE = "none"  # How Slack's document says that any token will do.
# With these of Google's an operation runs, but sees only a corner of the data, such as a Drive's photos.
_CORNER = re.compile(
    r"googleapis\.com/auth/.*\.(appdata|photos|meet|scripts|addons|app\.created|owned|public|freebusy)\b"
)


class ScopeFinder:
    """A scope is as wide as the number of the document's operations that it opens."""

    def __init__(self, document: Document) -> None:
        self._document = document

    def choices(self, operation: Operation, scheme: str, given: Sequence[str]) -> Choices:
        """The sets of scopes of which any one lets the operation run, the narrowest first."""
        if given:
            return [sorted(set(given))]
        ours = [requirement for requirement in operation.security if scheme in requirement]
        # Google lists an implicit and a code scheme together, and one token satisfies both.
        needed = ({scope for scopes in each.values() for scope in scopes} - {_NO_SCOPE} for each in ours)
        sets = {tuple(sorted(scopes)) for scopes in needed}
        return [list(each) for each in sorted(sets, key=self._width)] or [[]]

    @cached_property
    def _opens(self) -> Counter[str]:
        return Counter(
            scope
            for operation in self._document.operations
            for scope in {
                each for choice in operation.security for scopes in choice.values() for each in scopes
            }
        )

    def _width(self, scopes: tuple[str, ...]) -> tuple[bool, int, int, tuple[str, ...]]:
        beyond_reading = sum("read" not in scope.lower() or "write" in scope.lower() for scope in scopes)
        last_resort = any(map(_CORNER.search, scopes))
        return last_resort, sum(self._opens[scope] for scope in scopes), beyond_reading, scopes
