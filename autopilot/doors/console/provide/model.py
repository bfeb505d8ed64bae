"""Sharing a chat model."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from autopilot.backends.inference import ModelRequest, add_model
from autopilot.backends.inference.model import KIND, Model
from autopilot.backends.publishing import kept_settings
from autopilot.doors.console.forms import text_field
from autopilot.doors.console.kinds import Kind
from autopilot.doors.console.pages import page
from autopilot.doors.console.provide.endpoints import EndpointForm, as_fields, show_added
from autopilot.doors.console.terms import present_terms
from autopilot.models import Revision, Service
from autopilot.people.audit import CONSOLE


class ModelKind(Kind):
    def address(self, service: Service) -> str:
        return str(service.settings["endpoint"]["url"])

    def facts(self, revision: Revision) -> dict[str, str]:
        return {"Server": revision.config["endpoint"]["url"], "Model": revision.config["model"]}

    def edit_url(self, service: Service) -> str:
        return reverse("provide-model", query={"name": service.name})


class ModelForm(EndpointForm):
    url = text_field(
        "Address", "An OpenAI-compatible server.", example="http://localhost:11434/v1", required=True
    )
    model = text_field("Model", "As the server names it.", required=True)
    max_tokens = forms.IntegerField(label="Most tokens in an answer", initial=Model.max_tokens, min_value=1)


def provide_model(request: HttpRequest) -> HttpResponse:
    form = ModelForm.of(request, initial=_initial(request.GET.get("name", "")))
    if form.is_valid():
        given = form.cleaned_data
        with form.showing_errors():
            asked = ModelRequest(
                given["name"], form.endpoint(), given["model"], given["max_tokens"], policy=form.policy()
            )
            return show_added(request, add_model(asked, by=CONSOLE))
    return page(request, "console/provide_model.html", {"form": form})


def _initial(name: str) -> dict[str, Any]:
    kept = kept_settings(name, KIND) if name.isprintable() else None
    return kept | as_fields(name, Model.load(kept).endpoint) | present_terms(name) if kept else {}
