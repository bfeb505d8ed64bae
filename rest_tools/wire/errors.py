from collections.abc import Iterator
from contextlib import contextmanager

from autopilot.errors import BnwError, InputRefused
from autopilot.schemas import field_name


class NotShareable(BnwError):
    """An operation cannot be called faithfully. The message is the reason."""

    code = "not_shareable"


class Unsendable(Exception):
    """A value fits its schema but cannot be sent. The message finishes a sentence about the field."""


@contextmanager
def refusing(*path: str) -> Iterator[None]:
    """Names the input's field in what the code inside finds wrong with its value."""
    try:
        yield
    except Unsendable as fault:
        raise InputRefused(f"The input's {field_name(path)} {fault}.") from None
