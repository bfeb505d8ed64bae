"""A person's own keys and sign-ins, for the services that take one from each."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from autopilot.access.credentials import credentials_of, find_credential
from autopilot.doors.console.forms import Form, secret_field
from autopilot.doors.console.pages import flashing_errors, is_htmx, page
from autopilot.doors.console.service_sign_in import COME_BACK_TO, callback_url
from autopilot.doors.console.visitors import actor, for_everyone, visitor
from autopilot.errors import NotFound
from autopilot.invocations.fields import with_small_inputs
from autopilot.invocations.rights import own_calls
from autopilot.models import PENDING, Invocation, WaitingFor
from autopilot.services.own_credentials import begin_own_sign_in, remove_credential, set_key


class KeyForm(Form):
    secret = secret_field("Your key", "It is sealed, and never shown again.", required=True)


@for_everyone
@require_safe
def credential_list(request: HttpRequest) -> HttpResponse:
    rows = [each.as_json() for each in credentials_of(visitor(request))]
    return page(request, "console/credentials.html", {"credentials": rows})


@for_everyone
@require_safe
def for_call(request: HttpRequest, id: str) -> HttpResponse:
    """The link that an agent passes on. Not even an owner can use another's."""
    calls = Invocation.objects.filter(own_calls(visitor(request)), id=id)
    if (service := calls.values_list("capability__service__name", flat=True).first()) is None:
        raise NotFound(
            f"This link is not for {visitor(request)}, who is signed in here, or its tool is gone."
        )
    return redirect("credential", service)


@for_everyone
def credential_page(request: HttpRequest, name: str) -> HttpResponse:
    own, begun = find_credential(name, visitor(request)), None
    form = KeyForm() if "sign_in" in request.POST else KeyForm.of(request)
    if "sign_in" in request.POST:
        with flashing_errors(request):
            begun = begin_own_sign_in(own, callback_url(request), by=actor(request))
            request.session[COME_BACK_TO] = {"refused": request.path, "granted": request.path}
        if is_htmx(request):  # The page's policy lets no form lead to another site, so its script goes there.
            return HttpResponseClientRedirect(begun.url if begun else request.path)
    elif form.is_valid():
        with form.showing_errors("secret"):
            set_key(own, form.cleaned_data["secret"], by=actor(request))
            messages.success(request, f"Saved your key for {name}.")
            return redirect("credential", name)
    waiting = Invocation.objects.filter(
        own_calls(own.person),
        state__in=PENDING,
        waiting_for=WaitingFor.CREDENTIAL,
        capability__service=own.service,
    )
    context = {
        "own": own.as_json(),
        "takes_key": bool(own.kinds - {"oauth"}),
        "form": form,
        "begun": begun,
        "calls": with_small_inputs(waiting.for_listing()).order_by("created_at")[:20],
    }
    return page(request, "console/credential.html", context)


@for_everyone
@require_POST
def remove(request: HttpRequest, name: str) -> HttpResponse:
    remove_credential(find_credential(name, visitor(request)), by=actor(request))
    messages.success(request, f"This node no longer has your credential for {name}.")
    return redirect("credentials")
