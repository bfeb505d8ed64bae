"""Who holds a grant, and giving and revoking them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from autopilot.access import grants
from autopilot.doors.console.forms import Form, switch
from autopilot.doors.console.pages import flashing_errors, page
from autopilot.doors.console.selection import chosen_tools
from autopilot.invocations.reading import find_invocation
from autopilot.models import Capability, Identity, Role
from autopilot.people.audit import CONSOLE
from autopilot.people.identities import find_identity, identities


def _holders() -> list[tuple[str, str]]:
    known = identities(Role.AGENT, Role.DEVICE, Role.CONTACT)
    return [("", "Choose…"), *((each.id, f"{each.name} ({each.role})") for each in known)]


class GrantForm(Form):
    holder = forms.ChoiceField(label="Grant to", choices=_holders)
    days = forms.IntegerField(
        label="For how many days",
        min_value=1,
        max_value=grants.MAX_GRANT_DAYS,
        required=False,
        widget=forms.NumberInput({"placeholder": "Until revoked"}),
    )
    ask = switch("Always ask me about their calls, whatever the mode")


@dataclass
class Holding:
    """One holder's grants that are alike."""

    holder: Identity
    state: str
    by_hand: bool
    ask: bool
    expires_at: datetime | None
    tools: list[Capability] = field(default_factory=list)


def holdings(capabilities: Sequence[Capability]) -> list[Holding]:
    found: dict[Any, Holding] = {}
    for grant in grants.grants_on(capabilities):
        state = grants.grant_state(grant)
        if state in ("active", "barred") and not (grant.holder.is_owner or grant.holder.removed_at):
            holding = Holding(grant.holder, state, grant.by_hand, grant.ask, grant.expires_at)
            key = (
                grant.holder_id,
                state,
                grant.by_hand,
                grant.ask,
                grant.expires_at and grant.expires_at.date(),
            )
            found.setdefault(key, holding).tools.append(grant.capability)
    return sorted(found.values(), key=lambda each: (each.holder.role == Role.STRANGER, str(each.holder)))


@require_POST
def give(request: HttpRequest, name: str) -> HttpResponse:
    chosen = chosen_tools(request, name)
    form = GrantForm(request.POST if "save" in request.POST else None, initial=request.POST.dict())
    if form.is_valid():
        given = form.cleaned_data
        with form.showing_errors():
            holder = find_identity(given["holder"])
            grants.give_grants(chosen.tools, holder, by=CONSOLE, ask=given["ask"], days=given["days"])
            messages.success(request, f"Granted {chosen} to {holder}.")
            return redirect(chosen.url)
    return page(request, "console/grant.html", {"chosen": chosen, "grant": form})


@require_POST
def revoke(request: HttpRequest, name: str) -> HttpResponse:
    chosen = chosen_tools(request, name)
    with flashing_errors(request):
        holder = find_identity(request.POST.get("holder", ""))
        grants.revoke_grants(chosen.tools, holder, by=CONSOLE)
        messages.success(request, f"{holder} is barred from {chosen} until you grant it again.")
    return redirect(chosen.url)


@require_POST
def admit(request: HttpRequest, id: str) -> HttpResponse:
    """Held to Ask, so that the grant by itself runs nothing."""
    invocation = find_invocation(id)
    if invocation.capability and invocation.is_pending:
        with flashing_errors(request):
            grants.give_grants([invocation.capability], invocation.requester, by=CONSOLE, ask=True)
            messages.success(
                request, f"Granted {invocation.tool} to {invocation.requester}. Each call asks you."
            )
    return redirect("invocation", invocation.id)
