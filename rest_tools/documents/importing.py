"""Importing a document: from bytes or from an address, with its other files and its overlays."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from django.utils import timezone

from autopilot.errors import Invalid, NotFound, TooLarge
from autopilot.net import Reach, check_url
from autopilot.options import Option, Settings, only
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.services.connection import NETWORK_OPTIONS
from autopilot.store import write
from autopilot.terms_version import terms_changed
from autopilot.text import shorten, suggestion
from rest_tools.documents.building import Draft, outline_of_whole
from rest_tools.documents.changes import latest_version
from rest_tools.documents.fetching import (
    DOCUMENT_KEY_OPTIONS,
    REF_ORIGINS,
    client_with,
    fetching_from,
    refuse_key,
)
from rest_tools.documents.provenance import Provenance, outline_of, overlay_name
from rest_tools.documents.store import load_document
from rest_tools.models import StoredDocument
from rwx.errors import LoadError, SignInNeeded
from rwx.openapi import Document, DocumentError, read_document
from rwx.openapi.errors import OverlayError
from rwx.openapi.limits import out_of_memory
from rwx.openapi.overlays import Overlay
from rwx.sources import load_spec
from rwx.sources.whole import Whole, whole_from_bytes, whole_from_files, whole_from_spec

MAIN_FILE = Option("main_file", "text", "Main file", "In a ZIP that holds several documents.", "PATH")
DROP_OVERLAYS = Option(
    "drop_overlays", "texts", "Kept overlays to take off", "By name.", "NAME", "drop-overlay", adds=True
)
IMPORT_OPTIONS = (DROP_OVERLAYS, REF_ORIGINS, MAIN_FILE, *NETWORK_OPTIONS, *DOCUMENT_KEY_OPTIONS)
"""Beside these, `overlays` has those to apply. Without it, the latest version's are applied again."""


@contextmanager
def _document_errors() -> Iterator[None]:
    try:
        yield
    except DocumentError as error:
        kind = TooLarge if error.code == TooLarge.code else Invalid
        raise kind(error.message, code=error.code) from None
    except MemoryError as error:
        traceback.clear_frames(error.__traceback__)  # They hold all that was built.
        raise TooLarge(out_of_memory().message) from None


def import_document(
    data: bytes, given: Settings | None = None, *, by: Actor, path: Path | None = None
) -> StoredDocument:
    """A document or a ZIP. Only with its `path` are the files beside it read. A failure leaves nothing."""
    by.check_owner()
    given = given or {}
    refuse_key(given)
    allowed, main_file = given.get("allow_ref_origins") or (), given.get("main_file") or ""
    with _document_errors():
        whole = whole_from_bytes(data, client_with({}, given), allowed, path=path, main_file=main_file)
    return _import(whole, "", {}, given, by)


def import_address(address: str, given: Settings, *, by: Actor) -> StoredDocument:
    """Fetch a document, or find it from the bare address of its API."""
    by.check_owner()
    address = address.strip()
    check_url(address, Reach(**only(given, NETWORK_OPTIONS)))
    fetching = fetching_from(address, given)
    client, origin = client_with(fetching, given), fetching.get("key_origin")
    with _document_errors():
        try:
            spec = load_spec(address, client)
        except SignInNeeded as error:
            advice = (
                f"The key was sent to {origin} alone. Check it, and how it is sent."
                if origin
                else "If the document is behind a token, give that too: on the command line, with "
                "`bnw provider secret set NAME` and then `--secret-env NAME`. Or import a downloaded copy."
            )
            raise LoadError(f"{error.message} {advice}", code=error.code) from None
        whole = whole_from_spec(spec, client, fetching.get("allow_ref_origins", ()))
    return _import(whole, spec.document.url or "", fetching, given, by)


def import_again(stored: StoredDocument, reach: Reach, *, by: Actor) -> StoredDocument:
    """What its address holds now, fetched and overlaid as it was."""
    if not stored.url:
        raise Invalid("This document did not come from an address. Import its new version.")
    kept = Provenance.of(stored)
    return import_address(stored.url, {**kept.fetching, **vars(reach), "overlays": kept.overlays}, by=by)


def change_overlays(stored: StoredDocument, given: Settings, *, by: Actor) -> StoredDocument:
    """The same document with more or fewer. One that is given takes the place of its namesake."""
    by.check_owner()
    if not (given.get("overlays") or given.get("drop_overlays")):
        return stored
    kept, data = Provenance.of(stored), bytes(stored.original or stored.content)
    overlays = {each.name: each for each in (*kept.overlays, *(given.get("overlays") or ()))}
    with _document_errors():
        whole = Whole(data, read_document(data), dict(kept.unread_files))
    return _import(whole, stored.url, kept.fetching, {**given, "overlays": list(overlays.values())}, by)


@_document_errors()
def read_unless_kept(
    path: str, read: Callable[[str], bytes], url: str, fetching: Settings, overlays: list[Overlay]
) -> tuple[StoredDocument, Document]:
    """For a set-up file, which has the address without its query. What differs is not yet stored."""

    def read_beside(address: str) -> bytes:
        try:
            return read(address[1:])
        except (Invalid, NotFound) as error:
            raise LoadError(error.message, code=error.code) from None

    draft = Draft(whole_from_files(read(path), f"/{path}", read_beside), overlays)
    if not (kept := draft.earlier) or url not in ("", kept.url.partition("?")[0]):
        return draft.row(url, fetching), draft.document
    was = Provenance.of(kept)
    if replace(draft.provenance(kept.url, fetching), unread_files=was.unread_files).dump() == was.dump():
        return kept, load_document(kept.hash)
    return draft.row(kept.url, fetching), draft.document


def keep_document(stored: StoredDocument, by: Actor) -> StoredDocument:
    with write():
        earlier = StoredDocument.objects.filter(hash=stored.hash).values_list("content", flat=True).first()
        stored.imported_at = timezone.now()
        stored.save()
        audit.record(by, "import", stored, url=stored.url.partition("?")[0])
        if earlier is not None and bytes(earlier) != stored.content:
            terms_changed()  # This mends an altered copy, so its tools can run again.
    return stored


@_document_errors()
def _import(whole: Whole, url: str, fetching: Settings, given: Settings, by: Actor) -> StoredDocument:
    outline, overlays = outline_of_whole(whole, url), given.get("overlays")
    latest = latest_version(outline, url)
    kept = Provenance.of(latest).overlays if latest else []
    chosen = _without(kept if overlays is None else overlays, given.get("drop_overlays") or ())
    try:
        draft = Draft(whole, chosen)
    except OverlayError as error:
        advice = " It was kept from an earlier version: give --overlay or --drop-overlay."
        raise OverlayError(error.message + (advice if overlays is None else "")) from None
    same = latest if latest and outline_of(latest).hash == outline.hash else draft.earlier
    if same and not url:  # The same bytes, from a file this time.
        url, fetching = same.url, Provenance.of(same).fetching
    return keep_document(draft.row(url, fetching), by)


def _without(overlays: Sequence[Overlay], dropped: Sequence[str]) -> list[Overlay]:
    names, gone = [each.name for each in overlays], set(map(overlay_name, dropped))
    for name in sorted(gone.difference(names)):
        raise NotFound(f"The document has no overlay {shorten(name, 80)}.{suggestion(name, names)}")
    return [each for each in overlays if each.name not in gone]
