"""Counts the work of making a document's input schemas, which its size does not bound.

Each tool's schema is self-contained, so a thousand operations that all reach a thousand schemas take a
million steps. A step is about one schema looked at, or one byte in ten written.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from autopilot.errors import TooLarge

BYTES_PER_STEP = 10
_BASE_STEPS = 10_000_000
_DOCUMENT_BYTES_PER_STEP = 2


@dataclass(slots=True)
class Work:
    allowed: int
    done: int = 0


_current: ContextVar[Work | None] = ContextVar("work", default=None)


@contextmanager
def limited_work(document_bytes: int) -> Iterator[Work]:
    """For an import. What has passed that is never refused later, when it is shared or called."""
    work = Work(_BASE_STEPS + document_bytes // _DOCUMENT_BYTES_PER_STEP)
    token = _current.set(work)
    try:
        yield work
    finally:
        _current.reset(token)


def spend(steps: int) -> None:
    if work := _current.get():
        work.done += steps
        if work.done > work.allowed:
            raise TooLarge(
                "The document is too entangled: so many operations refer to so many schemas that writing out "
                f"their inputs takes over {work.allowed:,} steps, the limit for its size. "
                "Remove the paths that you do not need, with an overlay or in a copy."
            )
