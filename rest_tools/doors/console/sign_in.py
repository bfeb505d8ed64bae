"""Signing in to an API with OAuth: the browser comes back to the console, or its address is pasted."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_GET
from django_htmx.http import HttpResponseClientRedirect

from autopilot.access.selection import tools_of
from autopilot.doors.console.forms import Form, text_field
from autopilot.doors.console.pages import flashing_errors, is_htmx, page
from autopilot.doors.console.services import service_context
from autopilot.net import origin_of
from autopilot.people.actors import CONSOLE
from autopilot.services.oauth import tokens
from autopilot.services.oauth.sign_in import (
    SignedIn,
    begin_sign_in,
    finish_sign_in,
    oauth_of,
    sign_in_as_client,
)
from rest_tools.doors.console.versions import find_api


class BeginForm(Form):
    redirect_uri = text_field(
        "Redirect URI", "The one that your OAuth client is registered with.", required=True
    )


class PasteForm(Form):
    address = text_field(
        "The address at which the browser ended up", "Its page need not load.", required=True
    )


def callback_url(request: HttpRequest) -> str:
    """On the host by which the owner came, where the console's cookie is."""
    path = reverse("rest-callback")
    return f"{settings.BNW_PUBLIC_URL}{path}" if settings.BNW_PUBLIC_URL else request.build_absolute_uri(path)


def sign_in(request: HttpRequest, name: str) -> HttpResponse:
    service, step = find_api(name), request.POST.get("step")
    tools = tools_of(name)
    config, client = oauth_of(tools)
    initial = {"redirect_uri": callback_url(request)}
    begin = BeginForm(request.POST if step in ("go", "show") else None, initial=initial)
    paste, begun = PasteForm(request.POST if step == "paste" else None), None
    if begin.is_valid():
        with begin.showing_errors():
            begun = begin_sign_in(tools, begin.cleaned_data["redirect_uri"], by=CONSOLE)
            request.session["signing in to"] = name
        # The page's policy lets no form lead to another site, so its script goes there.
        if begun and step == "go" and is_htmx(request):
            return HttpResponseClientRedirect(begun.url)
    if paste.is_valid():
        with paste.showing_errors("address"):
            return _done(request, finish_sign_in(paste.cleaned_data["address"], by=CONSOLE))
    if step == "client":
        with flashing_errors(request):
            return _done(request, sign_in_as_client(tools, by=CONSOLE))
    state = tokens.sign_in_of(client)
    context = {
        "issuer": origin_of(client.authorization_url or client.token_url),
        "by_browser": bool(client.authorization_url),
        "client_id": config.connection.auth.client_id,
        "scopes": tokens.wanted_scopes(client.sign_in),
        "problem": tokens.problem_with(state, config),
        "has_tokens": bool(state.sealed_tokens),
        "callback": initial["redirect_uri"],
        "begin": begin,
        "paste": paste,
        "begun": begun,
    }
    return page(request, "rest/sign_in.html", service_context(service) | context)


@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    with flashing_errors(request):
        return _done(request, finish_sign_in(request.get_full_path(), by=CONSOLE))
    name = request.session.pop("signing in to", "")
    return redirect("rest-sign-in", name) if tools_of(name) else redirect("services")


def _done(request: HttpRequest, signed_in: SignedIn) -> HttpResponse:
    caveat = "" if signed_in.refreshable else " No refresh token came, so this sign-in may expire."
    messages.success(request, f"Signed in to {signed_in.api}.{caveat}")
    return redirect("service", signed_in.api)
