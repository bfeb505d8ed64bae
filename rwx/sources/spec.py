from dataclasses import dataclass, field

from rwx.openapi import Document


@dataclass(frozen=True, eq=False)
class Spec:
    """A document, and how it was come by."""

    document: Document
    data: bytes = field(repr=False)
    """The bytes that it was read from."""

    source: str
    """The file or URL as given; after discovery, the URL at which the document was found."""

    address: str | None = None
    """The URL that was asked for, or None for a file."""
