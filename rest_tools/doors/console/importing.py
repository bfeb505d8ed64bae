"""The first two steps: the document, and choosing among its operations."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from autopilot.doors.console.forms import Cards, Form, code_field, file_field, text_field, typed_text
from autopilot.doors.console.options import field_for
from autopilot.doors.console.pages import ask_to_confirm, flashing_errors, is_confirmed, page
from autopilot.doors.console.provide.form import service_to_edit
from autopilot.errors import Conflict, Invalid, TooLarge
from autopilot.models import Service
from autopilot.net import Reach
from autopilot.people.actors import CONSOLE
from autopilot.services.connection import NETWORK_OPTIONS
from autopilot.setup.services import shared_under
from autopilot.text import size_in_words
from rest_tools.apis import remove_document
from rest_tools.documents.changes import is_version_of
from rest_tools.documents.importing import import_address, import_document
from rest_tools.documents.listing import Row, changes_data, listing_of
from rest_tools.documents.store import find_document, stored_documents
from rest_tools.models import KIND, StoredDocument
from rest_tools.sharing.naming import api_name
from rest_tools.sharing.settings import declared_server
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
    allow_private_network = field_for(NETWORK_OPTIONS[0])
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
    name, _ = api_for(stored, request.GET.get("api", ""))
    listing, shared = listing_of(stored, name), shared_under(name)
    rows = listing.rows
    if request.method == "POST":
        ticked = set(request.POST.getlist("operations"))
        if numbers := [number for number in range(len(rows)) if str(number) in ticked]:
            query = request.GET.dict() | {"chosen": _pack(numbers)}
            return redirect(reverse("rest-connect", args=[hash], query=query))
        messages.error(request, "Choose at least one operation.")
    chosen = {row.operation for row in chosen_rows(request, rows)}
    if "api" in request.GET and not chosen:
        chosen = set(shared)
    others = Service.objects.filter(kind=KIND).exclude(settings__document=stored.hash)
    context = {
        "document": stored,
        "unread": list(listing.unread_paths.items()),
        "rows": [
            (
                row,
                changes_data(row.operation, row.label.letter),
                row.operation in chosen,
                row.operation in shared,
            )
            for row in rows
        ],
        "tags": sorted(Counter(tag for row in rows for tag in row.tags).items()),
        "on_other_versions": [each for each in others if is_version_of(each, stored)],
        "api": name,
    }
    return page(request, "rest/operations.html", context)


@require_POST
def forget_document(request: HttpRequest, hash: str) -> HttpResponse:
    stored, back = find_document(hash), reverse("rest-document")
    if not is_confirmed(request):
        return ask_to_confirm(
            request,
            f"Delete the document {stored}?",
            ["It can be imported again."],
            button="Delete",
            back=back,
        )
    with flashing_errors(request):
        remove_document(stored, by=CONSOLE)
        messages.success(request, f"Deleted the document {stored}.")
    return redirect(back)


def api_for(stored: StoredDocument, wanted: str) -> tuple[str, Service | None]:
    """The name to share under, and the API that has it already. Empty if several do."""
    name = wanted if service_to_edit(wanted, KIND) else ""
    with suppress(Conflict):
        name = name or api_name(stored, declared_server(stored.listing["servers"]), {})
    return name, service_to_edit(name, KIND)


def chosen_rows(request: HttpRequest, rows: Sequence[Row]) -> list[Row]:
    packed = request.GET.get("chosen", "")
    bits = f"{int(packed, 16):b}"[::-1] if re.fullmatch("[0-9a-f]+", packed) else ""
    return [row for row, bit in zip(rows, bits, strict=False) if bit == "1" and row.reason is None]


def _pack(numbers: Iterable[int]) -> str:
    """One bit an operation, so the choice fits in an address and the browser's Back button keeps it."""
    return f"{sum(1 << number for number in numbers):x}"
