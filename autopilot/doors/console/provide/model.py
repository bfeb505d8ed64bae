"""Sharing a chat model."""

from django.http import HttpRequest, HttpResponse

from autopilot.access.selection import tools_of
from autopilot.backends.inference.model import KIND, MODEL_OPTIONS
from autopilot.backends.inference.sharing import LETTER, add_model
from autopilot.doors.console.pages import page
from autopilot.doors.console.provide.form import ServiceForm, service_to_edit, share_from
from autopilot.doors.console.visitors import actor
from autopilot.services.secrets import as_if_stored


class ModelForm(ServiceForm):
    options = (*MODEL_OPTIONS, LETTER)
    placed = ("model", "max_tokens", "letter")


def provide_model(request: HttpRequest) -> HttpResponse:
    service = service_to_edit(request.GET.get("name", ""), KIND)
    said = [each.revision.letter for each in tools_of(str(service)) if service and each.revision.confirmed]
    form = ModelForm.of(request, service=service, first={"auth": "bearer", "letter": "".join(said)})
    if form.is_valid():
        with form.showing_errors():
            given, secrets = form.change()
            with as_if_stored(secrets):
                adding = add_model(given["name"], given, by=actor(request))
            return share_from(request, adding, secrets)
    return page(request, "console/provide_model.html", {"form": form})
