"""Finding stored documents, and loading each once a process."""

import hashlib
import re
import threading
from functools import lru_cache

from django.db.models import QuerySet

from autopilot.errors import Invalid, NotFound, NotReady
from autopilot.text import shorten
from rest_tools.models import StoredDocument
from rwx.openapi import Document, DocumentError, read_document

_HASH_PREFIX = re.compile(r"(?:sha256:)?([0-9a-f]{6,64})")
_loading = threading.Lock()


def hash_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def looks_like_hash(text: str) -> bool:
    return _HASH_PREFIX.fullmatch(text.strip().lower()) is not None


def stored_documents() -> QuerySet[StoredDocument]:
    """Newest first, without their large columns."""
    return StoredDocument.objects.defer("content", "original", "listing", "provenance").order_by(
        "-imported_at"
    )


def listed_documents() -> QuerySet[StoredDocument]:
    """The same, for comparing many."""
    return stored_documents().defer(None).defer("content", "original")


def find_document(name: str) -> StoredDocument:
    """By hash or unique prefix."""
    prefix = _HASH_PREFIX.fullmatch(name.strip().lower())
    found = list(stored_documents().filter(hash__startswith=prefix[1])[:2]) if prefix else []
    if len(found) > 1:
        raise Invalid(f"More than one document has a hash that starts with {name}.", code="ambiguous")
    if not found:
        raise NotFound(
            f"No document has the hash {shorten(name, 80)}. `bnw rest import` reads one and prints its "
            "hash, and `bnw rest list` shows those imported.",
            code="unknown_document",
        )
    return found[0]


def load_document(document_hash: str) -> Document:
    """As its bytes alone describe it, so nothing about a tool depends on where they were fetched."""
    with _loading:  # Calls that arrive together must not each parse their own copy.
        return _load(document_hash)


def located(document: Document, url: str) -> Document:
    """The document with its relative servers resolved."""
    return Document.from_raw(document.raw, url=url) if url else document


@lru_cache(maxsize=16)
def _load(document_hash: str) -> Document:
    content = StoredDocument.objects.filter(hash=document_hash).values_list("content", flat=True).first()
    if content is None or hash_of(bytes(content)) != document_hash:
        raise NotReady(
            f"The stored document {document_hash[:12]} is missing or was altered. Import it again with "
            "`bnw rest import`.",
            code="document_altered",
        )
    try:
        return read_document(bytes(content))
    except DocumentError as error:
        raise NotReady(f"The stored document {document_hash[:12]} is unreadable. {error.message}") from None
