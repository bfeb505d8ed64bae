"""The authorization endpoint: a person decides what an MCP client may use."""

from collections import Counter, defaultdict
from copy import copy
from typing import Any

from ada_url import URL
from authlib.oauth2 import OAuth2Error
from csp.decorators import csp_replace
from django import forms
from django.http import HttpRequest, HttpResponse

from autopilot.access.ceilings import counted_letter
from autopilot.access.terms import Terms
from autopilot.doors.console.forms import Cards, Form, switch, text_field
from autopilot.doors.console.pages import bare_page
from autopilot.doors.console.visitors import actor, for_everyone, visitor
from autopilot.doors.oauth.addresses import is_loopback
from autopilot.doors.oauth.clients import has_document, published_client
from autopilot.doors.oauth.server import Server
from autopilot.models import Identity
from autopilot.people.identities import find_identity
from autopilot.setup.consents import give_consent, suggested_agent
from autopilot.store import write

_LETTERS = {
    "r": ("Read (r)", "Only tools that change nothing."),
    "w": ("Read and write (w)", "Also changes that can be put back."),
    "x": ("Everything (x)", "Also what cannot be undone, such as paying or deleting."),
}
_UNKNOWN = "This node does not know the client, or no longer. In the client, remove this server and add it."


class ConsentForm(Form):
    every_service = switch("Every service", "Also those that are connected later.")
    up_to = Cards(_LETTERS, label="What it may do there")
    name = text_field("Its name here", "It becomes an agent of yours, which you can remove.", required=True)

    def __init__(self, *arguments: Any, offered: list[str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields["services"] = forms.MultipleChoiceField(
            choices=[(each, each) for each in offered], required=False
        )

    def ceiling(self) -> dict[str, Any]:
        given = self.cleaned_data
        return {"services": [] if given["every_service"] else given["services"], "up_to": given["up_to"]}

    def clean(self) -> None:
        if not (self.cleaned_data.get("services") or self.cleaned_data.get("every_service")):
            self.add_error(None, "Choose at least one service, or deny the request.")


# Browsers apply form-action to each redirect after a form, and the client's own may lead anywhere.
@for_everyone
@csp_replace({"form-action": None})
def consent(request: HttpRequest) -> HttpResponse:
    client_id = request.GET.get("client_id", "")
    server = Server(published_client(client_id) if has_document(client_id) else None)
    try:
        grant = server.get_consent_grant(request, visitor(request))
    except OAuth2Error as error:
        return _refusal(request, server, error)
    if "deny" in request.POST:
        return server.create_authorization_response(request, None, grant)
    client = grant.request.client.row
    agent = suggested_agent(client, by=actor(request))
    offered = _offered(agent)
    initial = {"name": agent.name, "up_to": agent.up_to or "x", "services": agent.services or list(offered)}
    form = ConsentForm.of(request, offered=list(offered), initial=initial | {"every_service": not offered})
    if form.is_valid():
        with form.showing_errors("name"), write():
            plan = give_consent(client, form.cleaned_data["name"], form.ceiling(), by=actor(request)).apply()
            return server.create_authorization_response(request, find_identity(plan.report["id"]), grant)
    context = {
        "form": form,
        "client": client,
        "publisher": URL(client.id).host if has_document(client.id) else "",
        "offered": offered,
        "is_again": bool(agent.id),
        **_destination(str(grant.redirect_uri)),
    }
    response = bare_page(request, "console/consent.html", context, status=422 if form.errors else 200)
    response["Cross-Origin-Opener-Policy"] = "unsafe-none"  # A client may have opened this as its pop-up.
    return response


def _offered(agent: Identity) -> dict[str, dict[str, int]]:
    """For each service, how many tools of each letter the agent would have without a ceiling."""
    terms, unlimited = Terms(), copy(agent)
    unlimited.services, unlimited.up_to = [], ""
    letters: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for tool in terms.tools.values():
        if terms.access(unlimited, tool).can_call:
            letters[str(tool.service)][counted_letter(tool.revision)] += 1
    return {name: dict(sorted(counts.items())) for name, counts in sorted(letters.items())}


def _destination(redirect_uri: str) -> dict[str, Any]:
    url = URL(redirect_uri)
    is_site = url.protocol == "https:"
    place = url.host if is_site or is_loopback(redirect_uri) else url.protocol
    return {"redirect_uri": redirect_uri, "place": place, "is_site": is_site}


def _refusal(request: HttpRequest, server: Server, error: OAuth2Error) -> HttpResponse:
    """Never a redirect: anyone can register an address, and the node must not send people there unasked."""
    context = {"message": _UNKNOWN if error.error == "invalid_client" else error.description or error.error}
    if error.redirect_uri:
        back = server.handle_error_response(request, error)["Location"]
        context |= {"back": back, **_destination(error.redirect_uri)}
    return bare_page(request, "console/consent_refused.html", context, status=400)
