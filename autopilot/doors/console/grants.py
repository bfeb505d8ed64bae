"""Who holds a grant, and giving and revoking them."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from autopilot.access.selection import Chosen
from autopilot.access.terms import grants_as_json
from autopilot.doors.console.forms import Form
from autopilot.doors.console.options import field_for
from autopilot.doors.console.pages import flashing_errors, page
from autopilot.doors.console.plans import carry_out
from autopilot.doors.console.selection import chosen_tools, page_of
from autopilot.doors.console.visitors import actor
from autopilot.invocations.reading import find_invocation
from autopilot.models import Capability, Grant, Role
from autopilot.models.capabilities import Bar
from autopilot.people.identities import find_identity
from autopilot.people.persons import holders
from autopilot.setup.grants import GRANT_OPTIONS, ONLY, give_grants, revoke_grants


def _holders() -> list[tuple[str, str]]:
    return [("", "Choose…"), *((each.id, f"{each.name} ({each.role})") for each in holders())]


class GrantForm(Form):
    holder = forms.ChoiceField(label="Grant to", choices=_holders)
    ask, days = map(field_for, GRANT_OPTIONS)
    only = field_for(ONLY)


def grant_rows(tools: Sequence[Capability]) -> list[dict[str, Any]]:
    """One for each holder's bar, and one for each holder's grants that are alike."""
    rows: dict[object, dict[str, Any]] = {}
    whole = set(
        Bar.objects.filter(service=str(tools[0].service), operation="").values_list("holder", flat=True)
    )
    for grant in grants_as_json(tools):
        if grant["state"] in ("active", "barred") and grant["holder_role"] not in (Role.OWNER, "removed"):
            until = (grant["expires_at"] or "")[:10]
            alike = grant["state"] == "active" and (grant["by_hand"], grant["ask"], until)
            first: dict[str, Any] = grant | {
                "until": until,
                "tools": {},
                "whole": not alike and grant["holder"] in whole,
            }
            rows.setdefault((grant["holder"], alike), first)["tools"][grant["capability"]] = grant["tool"]
    return sorted(rows.values(), key=lambda row: (row["holder_role"] == Role.STRANGER, row["holder_name"]))


@require_POST
def give(request: HttpRequest, name: str) -> HttpResponse:
    chosen = chosen_tools(request, name)
    earlier = Grant.objects.filter(capability__service=chosen.service, ask=True).values_list(
        "holder", "capability"
    )
    asks = not set(earlier).isdisjoint((request.POST.get("holder"), each.id) for each in chosen.tools)
    form = GrantForm(
        request.POST if "save" in request.POST else None, initial=request.POST.dict() | {"ask": asks}
    )
    back = _came_from(request, chosen)
    if form.is_valid():
        with form.showing_errors():
            holder = find_identity(form.cleaned_data["holder"])
            granting = give_grants(chosen, holder, form.cleaned_data, by=actor(request))
            carry_out(request, granting, f"Grant {chosen} to {holder}?", back)
            messages.success(request, f"Granted {chosen} to {holder}.")
            return redirect(back)
    return page(request, "console/grant.html", {"chosen": chosen, "grant": form, "back": back})


@require_POST
def bar_holder(request: HttpRequest, name: str) -> HttpResponse:
    chosen = chosen_tools(request, name)
    back = _came_from(request, chosen)
    with flashing_errors(request):
        holder = find_identity(request.POST.get("holder", ""))
        question = f"Bar {holder} from {chosen}?"
        carry_out(request, revoke_grants(chosen, holder, by=actor(request)), question, back, button="Bar")
        messages.success(request, f"{holder} is barred from {chosen} until you grant it again.")
    return redirect(back)


@require_POST
def admit(request: HttpRequest, id: str) -> HttpResponse:
    """Held to Ask, so that the grant by itself runs nothing."""
    invocation = find_invocation(id)
    tool, holder = invocation.capability, invocation.requester
    back = reverse("invocation", args=[invocation.id])
    if tool and tool.service and invocation.is_pending:
        with flashing_errors(request):
            granting = give_grants(Chosen(tool.service, [tool]), holder, {"ask": True}, by=actor(request))
            carry_out(request, granting, f"Grant {tool} to {holder}?", back)
            messages.success(request, f"Granted {tool} to {holder}. Each call asks you.")
    return redirect(back)


def _came_from(request: HttpRequest, chosen: Chosen) -> str:
    match request.POST.get("from"):
        case "grants":
            return reverse("service-grants", args=[chosen.service.name])
        case "agent":
            return reverse("agent", args=[find_identity(request.POST.get("holder", "")).id])
    return page_of(chosen)
