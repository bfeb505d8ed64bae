"""An API's document, and what a newer version of it changes."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from autopilot.access.selection import find_service
from autopilot.doors.console.pages import flashing_errors, page
from autopilot.doors.console.plans import carry_out
from autopilot.doors.console.services import service_context, show_shared
from autopilot.doors.console.visitors import actor
from autopilot.errors import Invalid, NotFound
from autopilot.models import Service
from autopilot.services.connection import Connection
from rest_tools.documents.changes import added_in, are_versions, changes_for, is_version_of
from rest_tools.documents.importing import import_again
from rest_tools.documents.provenance import Provenance
from rest_tools.documents.store import find_document, listed_documents
from rest_tools.models import KIND
from rest_tools.sharing import Selection, share
from rest_tools.sharing.settings import declared_server


def find_api(name: str) -> Service:
    service = find_service(name)
    if service.kind != KIND:
        raise NotFound(f"{name} is not a REST API.")
    return service


@require_safe
def versions(request: HttpRequest, name: str) -> HttpResponse:
    service = find_api(name)
    documents = {each.hash: each for each in listed_documents()}
    in_use = documents.get(service.settings["document"])
    known = [each for each in documents.values() if in_use and are_versions(in_use, each)]
    asked = request.GET.get("compare", "")
    compared = next((each for each in known if each.hash.startswith(asked)), None)
    changes = [each for each in changes_for(compared) if each.api == name] if compared else []
    declared = declared_server(compared.listing["servers"]) if compared else ""
    chosen = Connection.load(service.settings["connection"])
    context = {
        "added": added_in(compared) if compared else [],
        "other_server": declared if chosen.server_chosen and declared.rstrip("/") != chosen.server else "",
        "documents": [(each, Provenance.of(each)) for each in known],
        "in_use": in_use,
        "compared": compared if changes else None,
        "can_move": any(each.status != "gone" for each in changes),
        "changes": [each for each in changes if each.status != "unchanged"],
        "unchanged": sum(each.status == "unchanged" for each in changes),
    }
    return page(request, "rest/versions.html", service_context(service) | context)


@require_POST
def fetch_again(request: HttpRequest, name: str) -> HttpResponse:
    service = find_api(name)
    with flashing_errors(request):
        in_use = find_document(service.settings["document"])
        fetched = import_again(
            in_use, Connection.load(service.settings["connection"]).reach, by=actor(request)
        )
        if fetched.hash == in_use.hash:
            messages.success(request, "The document has not changed.")
        elif not is_version_of(service, fetched):
            raise Invalid(
                f"That address now holds another API, {fetched}. It is among the imported documents."
            )
    return redirect("rest-versions", name)


@require_POST
def move(request: HttpRequest, name: str, hash: str) -> HttpResponse:
    stored, back = (
        find_document(hash),
        reverse("rest-versions", args=[find_api(name).name], query={"compare": hash}),
    )
    with flashing_errors(request):
        given = {"name": name, "unset": ["server"] if "follow" in request.POST else []}
        moving = share(stored, Selection(shared=True), given, by=actor(request))
        return show_shared(request, carry_out(request, moving, f"Move {name} to this version?", back))
    return redirect(back)
