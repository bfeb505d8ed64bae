"""Checking the names and values of headers."""

import re

from autopilot.errors import Invalid

_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_MEDIA_TYPE = re.compile(f"{_NAME.pattern}/{_NAME.pattern}")


def is_header_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def check_header_name(name: str) -> None:
    if not is_header_name(name):
        raise Invalid("A header's name has letters, digits and hyphens, such as X-API-Key.")


def check_header_value(name: str, value: str) -> None:
    if not value.isprintable():
        raise Invalid(f"The value of the header {name} holds a control character.")


def media_type_of(content_type: str, default: str = "application/octet-stream") -> str:
    """Without its parameters, and fit to be sent in a header of ours."""
    media_type = content_type.partition(";")[0].strip().lower()
    return media_type if len(media_type) < 256 and _MEDIA_TYPE.fullmatch(media_type) else default
