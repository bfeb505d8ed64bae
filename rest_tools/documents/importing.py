"""Importing a document: from bytes, or from an address."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import Any

from django.utils import timezone

from autopilot.errors import Invalid, TooLarge
from autopilot.net import Reach, check_url, fetch
from autopilot.people import audit
from autopilot.store import write
from autopilot.terms_version import terms_changed
from rest_tools.documents.changes import changes_for
from rest_tools.documents.listing import Listing, listing_of, storable, survey
from rest_tools.documents.store import hash_of, located
from rest_tools.models import StoredDocument
from rwx.openapi import Document, DocumentError, read_document


def import_document(data: bytes, *, by: str) -> StoredDocument:
    """Keep a file's or a pasted text's bytes. One that cannot be read leaves nothing behind."""
    with _document_errors():
        document = read_document(data)
    return _keep(data, document, "", by)


def import_address(address: str, reach: Reach, *, by: str) -> StoredDocument:
    """Fetch a document, or find it from the bare address of its API."""
    from rwx.sources import load_spec  # Only discovery needs what this imports.

    address = address.strip()
    if "://" not in address:  # Never let it pass for the name of a file.
        address = f"https://{address}"
    check_url(address, reach)
    with _document_errors():
        spec = load_spec(address, partial(fetch, reach=reach))
    return _keep(spec.data, Document.from_raw(spec.document.raw), spec.document.url or "", by)


def document_as_json(stored: StoredDocument) -> dict[str, Any]:
    listing = listing_of(stored)
    return {
        "hash": stored.hash,
        "title": stored.title,
        "version": stored.version,
        "url": stored.url or None,
        "servers": listing.servers,
        "security_schemes": listing.security_schemes,
        "operations": [row.as_json() for row in listing.rows],
        "unread_paths": [{"path": path, "reason": reason} for path, reason in listing.unread_paths.items()],
        "shared_tools": [asdict(change) for change in changes_for(stored)],
    }


def _keep(data: bytes, document: Document, url: str, by: str) -> StoredDocument:
    earlier = StoredDocument.objects.filter(hash=hash_of(data)).first()
    url = url or (earlier.url if earlier else "")
    listing = survey(document, located(document, url), Listing.load(earlier.listing) if earlier else None)
    stored = StoredDocument(
        hash=hash_of(data),
        title=storable(document.title),
        version=storable(document.version),
        url=url,
        imported_at=timezone.now(),
        listing=listing.dump(),
        content=data,
    )
    with write():
        stored.save()
        audit.record(by, "import", stored, url=url)
        if earlier and bytes(earlier.content) != data:
            terms_changed()  # This mends an altered copy, so its tools can run again.
    return stored


@contextmanager
def _document_errors() -> Iterator[None]:
    try:
        yield
    except DocumentError as error:
        kind = TooLarge if error.code == TooLarge.code else Invalid
        raise kind(error.message, code=error.code) from None
