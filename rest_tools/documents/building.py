"""From a document as it came, and its overlays, to the row that is stored. Writes nothing."""

from dataclasses import replace

from autopilot.options import Settings
from rest_tools.documents.listing import Listing, storable, survey
from rest_tools.documents.provenance import Outline, Provenance
from rest_tools.documents.store import hash_of, located, stored_documents
from rest_tools.models import StoredDocument
from rest_tools.wire.schema import limited_work
from rwx.openapi import Document, DocumentError
from rwx.openapi.errors import OverlayError
from rwx.openapi.overlays import Overlay, apply_overlays
from rwx.openapi.writing import serialize
from rwx.sources.whole import Whole


class Draft:
    """`content` is what tools are pinned to: with no overlay, the bytes as they came."""

    def __init__(self, whole: Whole, overlays: list[Overlay]) -> None:
        self._whole, self.document, self.content = whole, whole.document, whole.data
        self._provenance = Provenance(unread_files=whole.unread, overlays=overlays)
        if overlays:
            self._apply_overlays()
        self.earlier = stored_documents().filter(hash=hash_of(self.content)).first()

    def provenance(self, url: str, fetching: Settings) -> Provenance:
        original = outline_of_whole(self._whole, url) if self._provenance.overlays else None
        return replace(self._provenance, fetching=fetching, original=original)

    def row(self, url: str, fetching: Settings) -> StoredDocument:
        """Slow: it compiles and labels each operation."""
        document, original = self.document, self._whole.document if self._provenance.overlays else None
        earlier = Listing.load(self.earlier.listing) if self.earlier else None
        with limited_work(len(self.content)):
            listing = survey(document, located(document, url), earlier, original)
        return StoredDocument(
            hash=hash_of(self.content),
            title=storable(document.title),
            version=storable(document.version),
            url=url,
            listing=listing.dump(),
            content=self.content,
            original=self._whole.data if original else b"",
            provenance=self.provenance(url, fetching).dump(),
        )

    def _apply_overlays(self) -> None:
        raw, warnings = apply_overlays(self.document.raw, self._provenance.overlays)
        try:
            self.document = Document(raw)
        except DocumentError as error:
            raise OverlayError(f"The overlays spoil the document. {error.message}") from None
        self.content = serialize(raw)
        before = {each.key: each.operation_id for each in self._whole.document.operations}
        renamed = {
            each.key: each.operation_id or ""
            for each in self.document.operations
            if each.operation_id != before.get(each.key, each.operation_id)
        }
        self._provenance = replace(self._provenance, warnings=warnings, renamed=renamed)


def outline_of_whole(whole: Whole, url: str) -> Outline:
    document = located(whole.document, url)
    operations = [each.key for each in document.operations]
    return Outline(hash_of(whole.data), document.title, list(document.servers), operations)
