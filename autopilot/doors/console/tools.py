"""A capability's page, and trying it."""

import json
from contextlib import suppress

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from autopilot import calls
from autopilot.access.backend import readiness_of
from autopilot.access.capabilities import find_capability
from autopilot.doors.console import schema_rows
from autopilot.doors.console.forms import Form, code_field
from autopilot.doors.console.grants import GrantForm, grant_rows
from autopilot.doors.console.health import is_held_by_doubt, trouble_with
from autopilot.doors.console.pages import page, version_of
from autopilot.doors.console.payloads import indented
from autopilot.doors.console.secrets import is_set
from autopilot.doors.console.terms import TermsForm
from autopilot.doors.console.visitors import visitor
from autopilot.errors import InputRefused, NotReady
from autopilot.invocations.fields import with_small_inputs
from autopilot.invocations.payloads import error_of
from autopilot.invocations.presenting import advice_on
from autopilot.invocations.requests import CallOptions
from autopilot.models import Capability, Identity, Invocation, Revision, State
from autopilot.models.ids import new_id
from autopilot.schemas import read_json
from autopilot.services.endpoint import Endpoint
from autopilot.setup.kinds import kind_of, server_of


class TryForm(Form):
    input = code_field("Input, as JSON", rows=6)
    nonce = forms.CharField(widget=forms.HiddenInput, initial=new_id)


def tool_page(request: HttpRequest, name: str) -> HttpResponse:
    capability = find_capability(name)
    revision = capability.revision
    schema = json.loads(revision.input_schema)
    form = TryForm.of(request, initial={"input": indented(schema_rows.example_of(schema))})
    if form.is_valid():
        with form.showing_errors("input"):
            return redirect("invocation", _try(visitor(request), capability, **form.cleaned_data).id)
    readiness, kind = readiness_of(revision), kind_of(revision.kind)
    started = capability.invocations.filter(started_at__isnull=False)
    context = {
        "tool": capability,
        "revision": revision,
        "service": capability.service,
        "kind": kind,
        "facts": _facts(revision),
        "tabs": kind.tabs(capability.service) if capability.service else {},
        "edit_url": kind.edit_url(capability.service) if capability.service else "",
        **schema_rows.shown(schema),
        "secrets": [(name, is_set(name)) for name in readiness.secrets],
        "trouble": trouble_with(capability, readiness),
        "held_by_doubt": is_held_by_doubt(capability),
        "form": form,
        "terms": TermsForm(tools=[capability]),
        "grant": GrantForm(),
        "grant_rows": grant_rows([capability]),
        "recent": with_small_inputs(started.for_listing()).order_by("-started_at")[:5],
    }
    return page(request, "console/tool.html", context)


def _try(person: Identity, capability: Capability, input: str, nonce: str) -> Invocation:
    """An ordinary call by this owner. The page's nonce makes a double click one call."""
    tool_input = read_json(input or "{}", what="The input")
    options = CallOptions(idempotency_key=f"console {version_of(nonce, capability.revision_id, tool_input)}")
    invocation = calls.call(person, capability.id, tool_input, options)
    if invocation.state == State.REJECTED and (error := error_of(invocation)):
        raise InputRefused(f"{error['message']} {advice_on(invocation) or ''}".strip())
    return invocation


def _facts(revision: Revision) -> dict[str, str]:
    """Lines for the Autopilot panel."""
    facts = {"Server": server_of(revision)}
    with suppress(NotReady):
        if endpoint := Endpoint.of(revision):
            facts["Authentication"] = endpoint.connection.auth.in_words
            facts["Fixed"] = ", ".join(f"{name}={value}" for name, value in endpoint.connection.fixed.items())
    return {name: value for name, value in (facts | {"Model": revision.config.get("model")}).items() if value}
