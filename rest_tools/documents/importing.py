"""Importing a document: from bytes, or from an address."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import Any

from django.utils import timezone

from autopilot.errors import Invalid, TooLarge
from autopilot.models import Service
from autopilot.net import Reach, check_url, fetch
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.store import write
from autopilot.terms_version import terms_changed
from rest_tools.documents.changes import added_in, changes_for, is_version_of
from rest_tools.documents.listing import Listing, listing_of, storable, survey
from rest_tools.documents.store import hash_of, load_document, located, stored_documents
from rest_tools.models import KIND, StoredDocument
from rwx.openapi import Document, DocumentError, read_document


def import_document(data: bytes, *, by: Actor) -> StoredDocument:
    """Keep a file's or a pasted text's bytes. One that cannot be read leaves nothing behind."""
    by.check_owner()
    with _document_errors():
        document = read_document(data)
    return keep_document(_surveyed(data, document, ""), by)


def read_unless_kept(data: bytes, url: str) -> tuple[StoredDocument, Document]:
    """For a set-up file, which has the address without its query. A new one is not yet stored."""
    kept = stored_documents().filter(hash=hash_of(data)).first()
    if kept and url in ("", kept.url.partition("?")[0]):
        return kept, load_document(kept.hash)
    with _document_errors():
        document = read_document(data)
    return _surveyed(data, document, url), document


def import_address(address: str, reach: Reach, *, by: Actor) -> StoredDocument:
    """Fetch a document, or find it from the bare address of its API."""
    from rwx.sources import load_spec  # Only discovery needs what this imports.

    by.check_owner()
    address = address.strip()
    check_url(address, reach)
    with _document_errors():
        spec = load_spec(address, partial(fetch, reach=reach))
    return keep_document(
        _surveyed(spec.data, Document.from_raw(spec.document.raw), spec.document.url or ""), by
    )


def document_as_json(stored: StoredDocument) -> dict[str, Any]:
    """With the letters of the API that it is shared as, if that is just one."""
    titled = Service.objects.filter(kind=KIND, settings__title=stored.title)
    apis = [each.name for each in titled if is_version_of(each, stored)]
    listing = listing_of(stored, apis[0] if len(apis) == 1 else "")
    return {
        "hash": stored.hash,
        "title": stored.title,
        "version": stored.version,
        "url": stored.url or None,
        "servers": listing.servers,
        "security_schemes": listing.security_schemes,
        "operations": [row.as_json() for row in listing.rows],
        "unread_paths": [{"path": path, "reason": reason} for path, reason in listing.unread_paths.items()],
        "added_operations": added_in(stored),
        "shared_tools": [asdict(change) for change in changes_for(stored)],
    }


def keep_document(stored: StoredDocument, by: Actor) -> StoredDocument:
    with write():
        earlier = StoredDocument.objects.filter(hash=stored.hash).values_list("content", flat=True).first()
        stored.save()
        audit.record(by, "import", stored, url=stored.url.partition("?")[0])
        if earlier is not None and bytes(earlier) != stored.content:
            terms_changed()  # This mends an altered copy, so its tools can run again.
    return stored


def _surveyed(data: bytes, document: Document, url: str) -> StoredDocument:
    earlier = StoredDocument.objects.filter(hash=hash_of(data)).defer("content").first()
    url = url or (earlier.url if earlier else "")
    listing = survey(document, located(document, url), Listing.load(earlier.listing) if earlier else None)
    return StoredDocument(
        hash=hash_of(data),
        title=storable(document.title),
        version=storable(document.version),
        url=url,
        imported_at=timezone.now(),
        listing=listing.dump(),
        content=data,
    )


@contextmanager
def _document_errors() -> Iterator[None]:
    try:
        yield
    except DocumentError as error:
        kind = TooLarge if error.code == TooLarge.code else Invalid
        raise kind(error.message, code=error.code) from None
