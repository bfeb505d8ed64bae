"""The second step: choosing among a document's operations."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from autopilot.doors.console.pages import page
from autopilot.doors.console.provide.form import service_to_edit
from autopilot.errors import Conflict
from autopilot.models import Service
from autopilot.setup.services import shared_under
from rest_tools.documents.changes import is_version_of
from rest_tools.documents.listing import Row, changes_data, listing_of
from rest_tools.documents.provenance import Provenance
from rest_tools.documents.report import why_nothing_to_share
from rest_tools.documents.store import find_document
from rest_tools.models import KIND, StoredDocument
from rest_tools.sharing.naming import api_name
from rest_tools.sharing.settings import declared_server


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
    provenance = Provenance.of(stored)
    context = {
        "document": stored,
        "unread": [*sorted(provenance.unread_files.items()), *listing.unread_paths.items()],
        "provenance": provenance,
        "nothing_to_share": why_nothing_to_share(stored),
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
