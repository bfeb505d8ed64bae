"""The last step: server, authentication, consents and terms, and then the tools."""

from collections import Counter
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from autopilot.access.selection import tools_of
from autopilot.doors.console.pages import page
from autopilot.doors.console.provide.form import AUTH_KINDS, ServiceForm, share_from
from autopilot.doors.console.service_sign_in import callback_url
from autopilot.doors.console.visitors import actor
from autopilot.models import Service
from autopilot.net import is_local
from autopilot.services.auth import Auth
from autopilot.services.connection import Connection
from rest_tools.documents.listing import Row, changes_data, listing_of
from rest_tools.documents.store import find_document, load_document, located
from rest_tools.doors.console.importing import api_for, chosen_rows
from rest_tools.models import StoredDocument
from rest_tools.sharing import Selection, share
from rest_tools.sharing.security import declared_auth, declared_flows
from rest_tools.sharing.settings import REST_OPTIONS, declared_server
from rwx.openapi import Document


class ConnectionForm(ServiceForm):
    options, address, placed = REST_OPTIONS, "server", ("allow_side_effects", "allow_new_issuer")

    auth_kinds = tuple(AUTH_KINDS)

    def __init__(self, *arguments: Any, document: Document, changing: int, **more: Any) -> None:
        super().__init__(*arguments, **more)
        self.changing, schemes = changing, _oauth_schemes(document)
        self.fields["oauth_scheme"] = forms.ChoiceField(
            label="Security scheme",
            choices=[("", "Default"), *((each, each) for each in schemes)],
            required=False,
        )

    def clean_allow_side_effects(self) -> bool:
        """Sharing checks this too, but would skip the operations that lack it."""
        if self.changing and not self.cleaned_data["allow_side_effects"]:
            raise forms.ValidationError("Agree to this, or go back and choose only reads.")
        return bool(self.changing)


def connect(request: HttpRequest, hash: str) -> HttpResponse:
    stored = find_document(hash)
    document = located(load_document(stored.hash), stored.url)
    declared = declared_server(document.servers)
    name, service = api_for(stored, request.GET.get("api", ""))
    listed = listing_of(stored, name).rows
    rows = chosen_rows(request, listed)
    if not rows:
        return redirect("rest-operations", hash)
    changing = sum(changes_data(row.operation, row.label.letter) for row in rows)
    operations = {row.operation for row in rows}
    tools = [each for each in tools_of(name) if each.operation in operations]
    first = _first_settings(document, declared, service) | {"name": name}
    form = ConnectionForm.of(
        request, document=document, changing=changing, service=service, tools=tools, first=first
    )
    form.fields["allow_side_effects"].help_text = _side_effects_in_words(changing, rows)
    # Chosen in bulk, an operation on another server is skipped with its reason, as by `--all`.
    in_bulk = len(rows) == sum(row.reason is None for row in listed)
    if form.is_valid():
        with form.showing_errors():
            given, secrets = form.change()
            # The consent is for these operations, whether or not the box was ticked already.
            given["allow_side_effects"] = bool(changing)
            if given.get("server") and _is_the_documents(
                given["server"], declared, stored, service if form.is_edit else None
            ):
                del given["server"]
            selection = Selection(all=True) if in_bulk else Selection([row.operation for row in rows])
            return share_from(request, share(stored, selection, given, by=actor(request)), secrets)
    context = {
        "form": form,
        "document": stored,
        "count": len(rows),
        "letters": sorted(Counter(row.label.letter for row in rows).items()),
        "elsewhere": [] if in_bulk else list(_on_other_servers(document, declared, rows).items()),
        "callback": callback_url(request),
    }
    return page(request, "rest/connect.html", context)


def _oauth_schemes(document: Document) -> list[str]:
    return list(dict.fromkeys(each.scheme for each in declared_flows(document)))


def _first_settings(document: Document, declared: str, service: Service | None) -> dict[str, Any]:
    if service:
        kept = Connection.load(service.settings["connection"])
        return {"server": declared if declared and kept.is_on(declared) else kept.server}
    auth = next(iter(declared_auth(document)), Auth("none"))
    if auth.kind == "oauth":
        usable = [each for each in declared_flows(document) if each.token_url or each.discovery]
        best = min(usable, key=lambda each: each.rank, default=None)
        auth = Auth("oauth", oauth_scheme=best.scheme) if best else Auth("bearer")
    return Connection(declared, auth=auth).settings


def _is_the_documents(server: str, declared: str, stored: StoredDocument, service: Service | None) -> bool:
    """Then it follows the document, unless going there takes the owner's word."""
    if not declared or server.rstrip("/") != declared.rstrip("/"):
        return False
    moves = service is not None and not Connection.load(service.settings["connection"]).is_on(server)
    return not (moves or (is_local(server) and stored.url and not is_local(stored.url)))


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
