"""An API's document, and what a newer version of it changes."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from autopilot.doors.console.pages import flashing_errors, page
from autopilot.doors.console.selection import find_service
from autopilot.doors.console.services import service_context, show_shared
from autopilot.errors import Invalid, NotFound
from autopilot.models import Service
from autopilot.people.audit import CONSOLE
from rest_tools.connection import Connection
from rest_tools.documents.changes import changes_for
from rest_tools.documents.importing import import_address
from rest_tools.documents.store import find_document, stored_documents
from rest_tools.models import KIND
from rest_tools.sharing import Selection, ShareRequest, share


def find_api(name: str) -> Service:
    service = find_service(name)
    if service.kind != KIND:
        raise NotFound(f"{name} is not a REST API.")
    return service


@require_safe
def versions(request: HttpRequest, name: str) -> HttpResponse:
    service = find_api(name)
    known = list(stored_documents().filter(title=service.settings["title"]))
    asked = request.GET.get("compare", "")
    compared = next((each for each in known if each.hash.startswith(asked)), None)
    changes = [each for each in changes_for(compared) if each.api == name] if compared else []
    context = {
        "documents": known,
        "in_use": next((each for each in known if each.hash == service.settings["document"]), None),
        "compared": compared if changes else None,
        "changes": [each for each in changes if each.status != "unchanged"],
        "unchanged": sum(each.status == "unchanged" for each in changes),
    }
    return page(request, "rest/versions.html", service_context(service) | context)


@require_POST
def fetch_again(request: HttpRequest, name: str) -> HttpResponse:
    service = find_api(name)
    with flashing_errors(request):
        in_use = find_document(service.settings["document"])
        if not in_use.url:
            raise Invalid("This document did not come from an address. Import its new version.")
        fetched = import_address(
            in_use.url, Connection.load(service.settings["connection"]).reach, by=CONSOLE
        )
        if fetched.hash == in_use.hash:
            messages.success(request, "The document has not changed.")
        elif fetched.title != in_use.title:
            raise Invalid(
                f"That address now holds another API, {fetched}. It is among the imported documents."
            )
    return redirect("rest-versions", name)


@require_POST
def move(request: HttpRequest, name: str, hash: str) -> HttpResponse:
    service, stored = find_api(name), find_document(hash)
    with flashing_errors(request):
        if stored.title != service.settings["title"]:
            raise Invalid(f"{stored} is not a version of this API's document.")
        shared = share(stored, ShareRequest(Selection(shared=True), name), by=CONSOLE)
        return show_shared(request, name, len(shared.capabilities), shared.skipped)
    return redirect(f"{reverse('rest-versions', args=[name])}?compare={hash}")
