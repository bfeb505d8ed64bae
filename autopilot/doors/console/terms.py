"""Setting the mode, audience and limits of one tool or of many."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from autopilot.access.policies import TERMS_OPTIONS, terms_of
from autopilot.doors.console.forms import Cards, EditForm
from autopilot.doors.console.options import agreed, as_fields, field_for
from autopilot.doors.console.pages import page
from autopilot.doors.console.plans import carry_out
from autopilot.doors.console.selection import chosen_tools, page_of
from autopilot.doors.console.visitors import actor
from autopilot.models import Audience, Capability, Mode
from autopilot.people.persons import is_team
from autopilot.setup.terms import set_terms

# Each of "reads" and "writes" is Ask with a letter up to which calls run.
MODES = {
    "manual": ("Manual", "Nothing runs until you run it."),
    "ask": ("Ask me", "Each request waits in the queue for you."),
    "reads": ("Reads run, the rest asks me", "A read whose letter is in doubt asks too."),
    "writes": ("Reads and writes run", "Only what cannot be undone asks you."),
    "auto": ("Auto", "Every request runs unattended."),
}
AUDIENCES = {
    "grants": ("Only those I grant it to", "One by one."),
    "account": ("My agents and devices", "No grant needed."),
    "members": ("Every person here", "Members and approvers too, with their agents."),
    "contacts": ("My contacts too", "Agents, devices and contacts."),
    "anyone": ("Anyone", "Whoever can reach this node."),
}
_UP_TO = {"reads": "r", "writes": "w"}


_LIMITS = TERMS_OPTIONS[3:]


class TermsForm(EditForm):
    mode = Cards(MODES, required=False)
    audience = Cards(AUDIENCES, label="Who can use it", required=False)

    def __init__(self, *arguments: Any, tools: Sequence[Capability]) -> None:
        super().__init__(*arguments, initial=terms_fields(tools))
        self.fields |= {each.name: field_for(each) for each in _LIMITS}
        hide_members_if_alone(self)

    @property
    def limits(self) -> list[forms.BoundField]:
        return [self[each.name] for each in _LIMITS]


def hide_members_if_alone(form: forms.Form) -> None:
    field = form.fields["audience"]
    if isinstance(field, Cards) and not (is_team() or form["audience"].value() == Audience.MEMBERS):
        field.cards = {key: card for key, card in field.cards.items() if key != Audience.MEMBERS}


def terms_fields(tools: Sequence[Capability]) -> dict[str, Any]:
    """The terms on which these tools agree."""
    by_letter = {letter: choice for choice, letter in _UP_TO.items()}
    return agreed(
        as_fields(terms_of(each), _LIMITS)
        | {"mode": by_letter.get(each.auto_up_to, each.mode), "audience": each.audience}
        for each in tools
    )


def terms_from(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A form's fields as settings."""
    letter = _UP_TO.get(fields.get("mode", ""))
    mode = {"mode": Mode.ASK.value, "auto_up_to": letter} if letter else {}
    return {**fields, "access": fields.get("audience"), **mode}


@require_POST
def edit_terms(request: HttpRequest, name: str) -> HttpResponse:
    chosen = chosen_tools(request, name)
    form = TermsForm(request.POST if "save" in request.POST else None, tools=chosen.tools)
    back = page_of(chosen)
    if form.is_valid():
        with form.showing_errors():
            edited = form.edited()
            emptied = [name for name, value in edited.items() if value in (None, "")]
            change = set_terms(chosen, terms_from(edited) | {"unset": emptied}, by=actor(request))
            carry_out(request, change, f"Change the terms of {chosen}?", back)
            messages.success(request, f"Saved the terms of {chosen}." if edited else "Nothing was changed.")
            return redirect(back)
    return page(request, "console/terms.html", {"chosen": chosen, "terms": form, "back": back})
