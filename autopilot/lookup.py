"""Finding a row by what a person typed."""

import re
from typing import TypeVar

from django.db.models import Model, QuerySet

from autopilot.errors import Invalid

Row = TypeVar("Row", bound=Model)

_ID_PREFIX = re.compile(r"[0-9a-f]{4,32}")
_NAME = re.compile(r"[\w][\w .@-]{0,63}")


def with_id_prefix(rows: QuerySet[Row], prefix: str) -> QuerySet[Row]:
    if not _ID_PREFIX.fullmatch(prefix):
        return rows.none()
    # A range uses the primary key's index on every database; LIKE does not.
    return rows.filter(pk__range=(prefix.ljust(32, "0"), prefix.ljust(32, "f")))


def by_id_prefix(rows: QuerySet[Row], prefix: str, noun: str) -> Row | None:
    found = list(with_id_prefix(rows, prefix)[:2])
    if len(found) > 1:
        raise Invalid(f"More than one {noun} has an id that starts with {prefix}.", code="ambiguous")
    return found[0] if found else None


def by_name(rows: QuerySet[Row], name: str) -> Row | None:
    """In any case of letters."""
    return rows.filter(name__iexact=name).first() if is_name(name) else None


def is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def check_name(name: str) -> None:
    if not is_name(name) or name != name.strip():
        raise Invalid(
            "A name has up to 64 letters, digits, spaces and . _ @ -, and starts with a letter or digit.",
            code="bad_name",
        )
