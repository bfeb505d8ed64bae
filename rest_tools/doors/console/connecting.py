"""The last step: server, authentication, consents and terms, and then the tools."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from autopilot.access.policies import PolicyChange
from autopilot.doors.console.pages import page
from autopilot.doors.console.secrets import free_secret_name, store_secret
from autopilot.doors.console.services import show_shared
from autopilot.doors.console.terms import present_terms
from autopilot.errors import Conflict, Invalid
from autopilot.models import Service
from autopilot.net import is_local, origin_of
from autopilot.people.audit import CONSOLE
from rest_tools.connection import Auth, Connection
from rest_tools.documents.listing import Row, changes_data, listing_of
from rest_tools.documents.store import find_document, load_document, located
from rest_tools.doors.console.connection_form import ConnectionForm, as_fields
from rest_tools.doors.console.importing import chosen_rows
from rest_tools.doors.console.sign_in import callback_url
from rest_tools.models import KIND, StoredDocument
from rest_tools.sharing import ConnectionChange, Selection, Shared, ShareRequest, share
from rest_tools.sharing.auth import declared_auth
from rest_tools.sharing.naming import api_name
from rest_tools.sharing.settings import declared_server, normal_server
from rwx.openapi import Document


def connect(request: HttpRequest, hash: str) -> HttpResponse:
    stored = find_document(hash)
    listed = listing_of(stored).rows
    rows = chosen_rows(request, listed)
    if not rows:
        return redirect("rest-operations", hash)
    document = located(load_document(stored.hash), stored.url)
    declared = declared_server(document.servers)
    initial = _initial(stored, document, declared, request.GET.get("api", ""))
    form = ConnectionForm.of(request, document=document, initial=initial)
    changing = sum(changes_data(row.operation, row.label.letter) for row in rows)
    form.fields["allow_side_effects"].help_text = _side_effects_in_words(changing, rows)
    elsewhere = _on_other_servers(document, declared, rows)
    # Chosen in bulk, an operation on another server is skipped with its reason, as by `--all`.
    in_bulk = len(rows) == sum(row.reason is None for row in listed)
    if form.is_bound:
        _check_answers(form, stored, changing)
    if form.is_valid():
        with form.showing_errors():
            selection = Selection(all=True) if in_bulk else Selection([row.operation for row in rows])
            shared = _share(form, stored, selection, declared)
            return show_shared(request, shared.name, len(shared.capabilities), shared.skipped)
    context = {
        "form": form,
        "document": stored,
        "count": len(rows),
        "letters": sorted(Counter(row.label.letter for row in rows).items()),
        "changing": changing,
        "elsewhere": [] if in_bulk else list(elsewhere.items()),
        "callback": callback_url(request),
        "is_connected": _connected(initial["name"]) is not None,
    }
    return page(request, "rest/connect.html", context)


def _connected(name: str) -> Service | None:
    return Service.objects.filter(kind=KIND, name=name).first() if name.isprintable() else None


def _initial(stored: StoredDocument, document: Document, declared: str, wanted: str) -> dict[str, Any]:
    """What the API is connected with already, or else what its document declares."""
    name = wanted if _connected(wanted) else ""
    with suppress(Conflict):  # It is connected under several names, and the owner must say which.
        name = name or api_name(stored.title, declared, ConnectionChange())
    if service := _connected(name):
        connection = Connection.load(service.settings["connection"])
    else:
        connection = Connection(declared, auth=next(iter(declared_auth(document)), Auth("none")))
    fields = {"name": name, "secret_name": free_secret_name(name or "api")} | as_fields(connection)
    fields |= present_terms(name) if service else {}
    has_flow = any(
        {"authorizationCode", "clientCredentials"} & set(s.flows) for s in document.security_schemes.values()
    )
    return fields | {"auth": "bearer"} if fields["auth"] == "oauth" and not has_flow else fields


def _side_effects_in_words(changing: int, rows: list[Row]) -> str:
    final = sum(row.label.letter == "x" for row in rows)
    for_good = f", and {final:,} in ways that cannot be undone" if final else ""
    return f"{changing:,} of them may{for_good}. The terms below decide which calls ask you first."


def _on_other_servers(document: Document, declared: str, rows: list[Row]) -> dict[str, int]:
    operations = filter(None, (document.operation(row.operation) for row in rows))
    origins = Counter("/".join(declared_server(each.servers).split("/")[:3]) for each in operations)
    return {
        origin: count
        for origin, count in origins.items()
        if not f"{declared}/".startswith(f"{origin}/") and origin
    }


def _check_answers(form: ConnectionForm, stored: StoredDocument, changing: int) -> None:
    """Sharing checks the consents too, but would skip what lacks one, and answer with flags."""
    form.full_clean()
    given = form.cleaned_data
    if (service := _connected(given.get("name", ""))) and service.settings["title"] != stored.title:
        form.add_error("name", "Another API is connected under this name.")
    if changing and not given["allow_side_effects"]:
        form.add_error("allow_side_effects", "Agree to this, or go back and choose only reads.")
    try:
        if "server" in given and not (is_local(given["server"]) or given["allow_remote_execution"]):
            origin = origin_of(given["server"])
            form.add_error("allow_remote_execution", f"{origin} is off this computer, so sharing needs this.")
    except Invalid as error:
        form.add_error("server", error.message)


def _share(form: ConnectionForm, stored: StoredDocument, selection: Selection, declared: str) -> Shared:
    given = form.cleaned_data
    service = _connected(given["name"])
    kept = Connection.load(service.settings["connection"]) if service else Connection()
    # Left as the document has it, the server is not the owner's choice, and an operation's own one counts.
    server = given["server"]
    if (
        server in (declared, declared.rstrip("/"))
        and not is_local(server)
        and kept.server in ("", normal_server(server))
    ):
        server = ""
    asked = ShareRequest(
        selection, given["name"], form.change(server, kept), given["allow_side_effects"], form.policy()
    )
    if given["secret"] and given["auth"] != "none":
        unpoliced = replace(asked, policy=PolicyChange())
        store_secret(
            given["secret_name"], given["secret"], lambda: share(stored, unpoliced, by=CONSOLE, dry_run=True)
        )
    return share(stored, asked, by=CONSOLE)
