"""Setting the mode, audience and limits of one tool or of many."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from autopilot.access.policies import LIMIT_RANGES, PolicyChange, set_policy
from autopilot.doors.console.forms import Cards, Form, switch
from autopilot.doors.console.pages import ask_to_confirm, is_confirmed, page
from autopilot.doors.console.selection import Chosen, chosen_tools
from autopilot.models import Audience, Capability, Mode
from autopilot.people.audit import CONSOLE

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
    "contacts": ("My contacts too", "Agents, devices and contacts."),
    "anyone": ("Anyone", "Whoever can reach this node."),
}
_UP_TO = {"reads": "r", "writes": "w"}


def _limit(name: str, label: str, help_text: str = "") -> forms.IntegerField:
    least, most = LIMIT_RANGES[name]
    return forms.IntegerField(
        label=label, help_text=help_text, min_value=int(least), max_value=int(most), required=False
    )


class TermsForm(Form):
    """An empty field keeps each tool's own setting."""

    mode = Cards(MODES, required=False)
    audience = Cards(AUDIENCES, label="Who can use it", required=False)
    max_concurrent = _limit("max_concurrent", "Calls at once")
    timeout = forms.FloatField(label="Timeout in seconds", min_value=0.1, max_value=3600, required=False)
    max_per_hour = _limit("max_per_hour", "Calls an hour, each", "For one requester. 0 is no limit.")
    max_total_per_hour = _limit(
        "max_total_per_hour", "Calls an hour, in all", "Unset: 100 if open to anyone."
    )
    expires_after = _limit("expires_after", "Requests expire after", "In seconds. Unset: a day.")


class FirstTermsForm(Form):
    """For pages that connect something. These hold secrets, so they confirm in place."""

    mode = Cards(MODES, label="When a request comes", initial="reads")
    audience = Cards(AUDIENCES, label="Who can use it", initial="account")
    confirm_auto = switch(
        "Yes, run calls that change data without asking me",
        "They use your credentials. In Auto, that includes what cannot be undone.",
    )
    confirm_anyone = switch(
        "Yes, open these tools to anyone",
        "Strangers can then call them with your credentials, and new identities cost them nothing.",
    )

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given.get("mode") in ("writes", "auto") and not given["confirm_auto"]:
            self.add_error("confirm_auto", "Confirm this, or choose another mode.")
        if given.get("audience") == Audience.ANYONE and not given["confirm_anyone"]:
            self.add_error("confirm_anyone", "Confirm this, or choose a narrower audience.")
        return given

    def policy(self) -> PolicyChange:
        return _policy_change({name: self.cleaned_data[name] for name in ("mode", "audience")})


def mode_choice(capability: Capability) -> str:
    by_letter = {letter: choice for choice, letter in _UP_TO.items()}
    return (
        by_letter.get(capability.auto_up_to, Mode.ASK.value)
        if capability.mode == Mode.ASK
        else capability.mode
    )


def terms_of(tools: Sequence[Capability]) -> dict[str, Any]:
    """The settings on which these tools agree, as the form shows them."""
    seen = {name: {getattr(tool, name) for tool in tools} for name in ("audience", *LIMIT_RANGES)}
    seen["mode"] = {mode_choice(tool) for tool in tools}
    agreed = {name: values.pop() for name, values in seen.items() if len(values) == 1}
    return {name: int(v) if isinstance(v, float) and v.is_integer() else v for name, v in agreed.items()}


def present_terms(service: str) -> dict[str, Any]:
    """For sharing again: the usual first terms must not loosen those that the owner has set since."""
    agreed = terms_of(list(Capability.objects.filter(service__name=service)))
    return {
        "mode": agreed.get("mode", Mode.ASK.value),
        "audience": agreed.get("audience", Audience.GRANTS.value),
    }


@require_POST
def change_terms(request: HttpRequest, name: str) -> HttpResponse:
    chosen = chosen_tools(request, name)
    now = terms_of(chosen.tools)
    form = TermsForm(request.POST if "save" in request.POST else None, initial=now)
    if form.is_valid():
        given = form.cleaned_data.items()
        changes = {field: value for field, value in given if value not in (None, "", now.get(field))}
        if (question := _question(chosen, changes)) and not is_confirmed(request):
            consequences = _consequences(chosen, changes)
            return ask_to_confirm(request, question[0], consequences, button=question[1], back=chosen.url)
        with form.showing_errors():
            set_policy(chosen.tools, _policy_change(changes), by=CONSOLE)
            messages.success(request, f"Saved the terms of {chosen}." if changes else "Nothing was changed.")
            return redirect(chosen.url)
    return page(request, "console/terms.html", {"chosen": chosen, "terms": form})


def _policy_change(fields: Mapping[str, Any]) -> PolicyChange:
    if letter := _UP_TO.get(fields.get("mode", "")):
        fields = {**fields, "mode": Mode.ASK.value, "auto_up_to": letter}
    return PolicyChange(**fields)


def _question(chosen: Chosen, changes: Mapping[str, Any]) -> tuple[str, str] | None:
    """What to ask and what the button says, if the change is one to think about twice."""
    unattended, opened = changes.get("mode") in ("writes", "auto"), changes.get("audience") == Audience.ANYONE
    if unattended and opened:
        return f"Let anyone run {chosen} without asking you?", "Run unattended for anyone"
    if opened:
        return f"Open {chosen} to anyone?", "Open to anyone"
    return (f"Run {chosen} without asking you?", "Run unattended") if unattended else None


def _consequences(chosen: Chosen, changes: Mapping[str, Any]) -> list[str]:
    lines, mode = [], changes.get("mode")
    if changes.get("audience") == Audience.ANYONE:
        lines += [
            "Whoever can reach this node can then send requests, with no grant from you. What runs, runs "
            "with your credentials.",
            "New identities cost nothing, so only the limit on all calls together holds strangers back. "
            "It is 100 an hour for each tool unless you set another.",
        ]
        if not mode and any(tool.effective_mode == Mode.AUTO for tool in chosen.tools):
            lines.append("Calls that run unattended now will do so for strangers too.")
    if mode in ("writes", "auto"):
        lines.append(
            "Requests from the audience, and from whoever holds a grant, will run at once with your "
            "credentials. That includes those already waiting for you."
        )
        letters = [tool.revision.letter for tool in chosen.tools]
        if mode == "auto" and (final := letters.count("x")):
            which = "This tool does" if len(letters) == 1 else f"{final:,} of these tools can do"
            lines.append(f"{which} what cannot be undone.")
        elif "w" in letters:
            lines.append("They can change your data.")
    return lines
