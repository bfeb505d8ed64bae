"""Checking a header that the owner has typed, before it is stored."""

import re

from autopilot.errors import Invalid

_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")


def is_header_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def check_header_name(name: str) -> None:
    if not is_header_name(name):
        raise Invalid("A header's name has letters, digits and hyphens, such as X-API-Key.")


def check_header_value(name: str, value: str) -> None:
    if not value.isprintable():
        raise Invalid(f"The value of the header {name} holds a control character.")
