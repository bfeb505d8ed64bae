"""How a stored document was made, so that its next version can be made in the same way."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from autopilot.errors import Invalid, NotReady, TooLarge
from autopilot.text import size_in_words
from rest_tools.documents.listing import storable
from rest_tools.models import StoredDocument
from rwx.openapi.errors import DocumentError, reason_of
from rwx.openapi.overlays import Overlay
from rwx.openapi.parsing import decode

VERSION = 1
MAX_OVERLAY_BYTES = 8 << 20


@dataclass(frozen=True)
class Outline:
    """What tells whether two documents are versions of each other."""

    hash: str
    title: str
    servers: list[str]
    operations: list[str]


@dataclass(frozen=True)
class Provenance:
    fetching: Mapping[str, Any] = field(default_factory=dict)  # By the names of `FETCHING_OPTIONS`.
    unread_files: Mapping[str, str] = field(default_factory=dict)
    overlays: list[Overlay] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # Of their actions.
    renamed: Mapping[str, str] = field(default_factory=dict)  # The operationIds that they changed.
    original: Outline | None = None  # Before them.

    def dump(self) -> dict[str, Any]:
        return {"version": VERSION, **storable(asdict(self))}

    @classmethod
    def of(cls, stored: StoredDocument) -> Self:
        fields = dict(stored.provenance)
        if fields.pop("version", VERSION) != VERSION:
            raise NotReady(f"{stored} was imported by a newer version of BNW. Import it again.")
        fields["overlays"] = [Overlay(**each) for each in fields.get("overlays", ())]
        fields["original"] = fields.get("original") and Outline(**fields["original"])
        return cls(**fields)


def outline_of(stored: StoredDocument) -> Outline:
    """As it was before any overlay, since one may change all of this."""
    return Provenance.of(stored).original or Outline(
        stored.hash,
        stored.title,
        stored.listing["servers"],
        [row["operation"] for row in stored.listing["rows"]],
    )


def read_overlays(files: Iterable[tuple[str, bytes]]) -> list[Overlay]:
    """Each is known by the name of its file, under which an export writes it again."""
    overlays: dict[str, Overlay] = {}
    for path, data in files:
        name = overlay_name(path)
        if len(data) > MAX_OVERLAY_BYTES:
            raise TooLarge(f"The overlay {name} is over {size_in_words(MAX_OVERLAY_BYTES)}.")
        if name in overlays:
            raise Invalid(f"Two overlays are called {name}. Give each a name of its own.", code="bad_overlay")
        try:
            overlays[name] = Overlay(name, decode(data))
        except DocumentError as error:
            raise Invalid(
                f"The overlay {name} cannot be read. {reason_of(error)}", code="bad_overlay"
            ) from None
    return list(overlays.values())


def overlay_name(path: str) -> str:
    return re.sub(r"[^\w.-]+", "_", re.split(r"[/\\]", path)[-1])[-60:].strip(".-") or "overlay"
