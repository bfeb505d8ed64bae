"""Signing in to a service: the browser comes back to the console, or its address is pasted."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_GET
from django_htmx.http import HttpResponseClientRedirect

from autopilot.access.selection import find_service, tools_of
from autopilot.doors.console.forms import Form, text_field
from autopilot.doors.console.pages import flashing_errors, is_htmx, page
from autopilot.doors.console.services import service_context
from autopilot.doors.console.visitors import actor, for_everyone, visitor
from autopilot.net import origin_of
from autopilot.services.oauth import tokens
from autopilot.services.oauth.sign_in import (
    SignedIn,
    begin_sign_in,
    endpoint_to_sign_in,
    finish_sign_in,
    sign_in_now,
)

COME_BACK_TO = "after a sign-in"  # In the session: the pages for one that is `refused`, or `granted`.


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
    path = reverse("oauth-callback")
    return f"{settings.BNW_PUBLIC_URL}{path}" if settings.BNW_PUBLIC_URL else request.build_absolute_uri(path)


def sign_in(request: HttpRequest, name: str) -> HttpResponse:
    service, step = find_service(name), request.POST.get("step")
    endpoint = endpoint_to_sign_in(tools_of(name))
    client, auth = endpoint.client, endpoint.connection.auth
    initial = {"redirect_uri": callback_url(request)}
    begin = BeginForm(request.POST if step in ("go", "show") else None, initial=initial)
    paste, begun = PasteForm(request.POST if step == "paste" else None), None
    if begin.is_valid():
        with begin.showing_errors():
            begun = begin_sign_in(endpoint, begin.cleaned_data["redirect_uri"], by=actor(request))
            request.session[COME_BACK_TO] = {"refused": request.path}
        # The page's policy lets no form lead to another site, so its script goes there.
        if begun and step == "go" and is_htmx(request):
            return HttpResponseClientRedirect(begun.url)
    if paste.is_valid():
        with paste.showing_errors("address"):
            return _done(request, finish_sign_in(paste.cleaned_data["address"], by=actor(request)))
    if step == "client":
        with flashing_errors(request):
            return _done(request, sign_in_now(endpoint, by=actor(request)))
    state = tokens.sign_in_of(client)
    found = tokens.issuer_of(state)
    place = client.authorization_url or client.token_url or (found.token_url if found else client.discovery)
    context = {
        "title": "Login" if auth.login else "OAuth",
        "issuer": origin_of(place) if place else "The one that the server names",
        "by_browser": client.by_browser,
        "auth": auth,
        "scopes": tokens.wanted_scopes(endpoint) or state.scopes,
        "problem": tokens.problem_with(state, endpoint),
        "state": state,
        "callback": initial["redirect_uri"],
        "begin": begin,
        "paste": paste,
        "begun": begun,
    }
    return page(request, "console/service_sign_in.html", service_context(service) | context)


@for_everyone
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    pages, is_owner = request.session.pop(COME_BACK_TO, {}), visitor(request).is_owner
    with flashing_errors(request):
        return _done(
            request,
            finish_sign_in(request.get_full_path(), by=actor(request)),
            pages.get("granted", "" if is_owner else "credentials"),
        )
    return redirect(pages.get("refused", "services" if is_owner else "credentials"))


def _done(request: HttpRequest, signed_in: SignedIn, then: str = "") -> HttpResponse:
    messages.success(request, f"Signed in to {signed_in.api}. {signed_in.caveats}".strip())
    if then or not tools_of(signed_in.api):
        return redirect(then or "provide-mcp")
    return redirect("service", signed_in.api)
