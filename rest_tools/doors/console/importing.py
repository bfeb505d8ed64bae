"""The first two steps: the document, and choosing among its operations."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from autopilot.doors.console.forms import (
    Cards,
    Form,
    code_field,
    file_field,
    private_network_switch,
    text_field,
    typed_text,
)
from autopilot.doors.console.pages import page
from autopilot.errors import Invalid, TooLarge
from autopilot.models import Service
from autopilot.net import Reach
from autopilot.people.audit import CONSOLE
from autopilot.text import size_in_words
from rest_tools.documents.importing import import_address, import_document
from rest_tools.documents.listing import Row, changes_data, listing_of
from rest_tools.documents.store import find_document, stored_documents
from rest_tools.models import KIND, StoredDocument
from rwx.openapi import MAX_DOCUMENT_BYTES

MAX_PASTED_BYTES = 64 << 10


class DocumentForm(Form):
    source = Cards(
        {
            "address": ("Address", ""),
            "paste": ("Paste", ""),
            "file": ("Upload", ""),
            "known": ("Imported", ""),
        },
        label="Where the document comes from",
        initial="address",
    )
    address = text_field(
        "Address of the document, or of the API",
        "This node fetches it. From an API's own address, it looks for the document.",
        example="https://api.example.com/openapi.json",
    )
    allow_private_network = private_network_switch()
    text = code_field("The document", "JSON or YAML, up to 64 KiB.", rows=12, strip=False)
    file = file_field("The document's file", f"JSON or YAML, up to {size_in_words(MAX_DOCUMENT_BYTES)}.")
    hash = text_field("Its hash", "The first six characters are enough.")

    def document(self) -> StoredDocument:
        given = self.cleaned_data
        source = given["source"]
        if source == "address" and given["address"]:
            return import_address(given["address"], Reach(given["allow_private_network"]), by=CONSOLE)
        if source == "paste" and given["text"].strip():
            pasted = typed_text(given["text"]).encode()
            if len(pasted) > MAX_PASTED_BYTES:
                limit = size_in_words(MAX_PASTED_BYTES)
                raise TooLarge(
                    f"A pasted document can be up to {limit}. Upload this one, or give its address."
                )
            return import_document(pasted, by=CONSOLE)
        if source == "file" and given["file"] is not None:
            return import_document(given["file"].read(MAX_DOCUMENT_BYTES + 1), by=CONSOLE)
        if source == "known" and given["hash"]:
            return find_document(given["hash"])
        raise Invalid("Give the document first.")


def choose_document(request: HttpRequest) -> HttpResponse:
    form = DocumentForm.of(request)
    if form.is_valid():
        with form.showing_errors():
            return redirect("rest-operations", form.document().hash[:16])
    return page(request, "rest/document.html", {"form": form, "documents": stored_documents()[:20]})


def choose_operations(request: HttpRequest, hash: str) -> HttpResponse:
    stored = find_document(hash)
    listing = listing_of(stored)
    rows = listing.rows
    if request.method == "POST":
        ticked = set(request.POST.getlist("operations"))
        if numbers := [number for number in range(len(rows)) if str(number) in ticked]:
            query = request.GET.dict() | {"chosen": _pack(numbers)}
            return redirect(reverse("rest-connect", args=[hash], query=query))
        messages.error(request, "Choose at least one operation.")
    chosen = {row.operation for row in chosen_rows(request, rows)}
    same_api = Service.objects.filter(kind=KIND, settings__title=stored.title)
    context = {
        "document": stored,
        "unread": list(listing.unread_paths.items()),
        "rows": [
            (row, changes_data(row.operation, row.label.letter), row.operation in chosen) for row in rows
        ],
        "tags": sorted(Counter(tag for row in rows for tag in row.tags).items()),
        "on_other_versions": same_api.exclude(settings__document=stored.hash),
    }
    return page(request, "rest/operations.html", context)


def chosen_rows(request: HttpRequest, rows: Sequence[Row]) -> list[Row]:
    packed = request.GET.get("chosen", "")
    bits = f"{int(packed, 16):b}"[::-1] if re.fullmatch("[0-9a-f]+", packed) else ""
    return [row for row, bit in zip(rows, bits, strict=False) if bit == "1" and row.reason is None]


def _pack(numbers: Iterable[int]) -> str:
    """One bit an operation, so the choice fits in an address and the browser's Back button keeps it."""
    return f"{sum(1 << number for number in numbers):x}"
