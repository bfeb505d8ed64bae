"""Rules and budgets."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from autopilot.access.rules.clauses import TESTS
from autopilot.access.rules.presenting import rule_settings, rules_as_json
from autopilot.doors.console.options import as_fields
from autopilot.doors.console.pages import flashing_errors, page
from autopilot.doors.console.plans import carry_out
from autopilot.doors.console.rule_form import RuleForm
from autopilot.doors.console.visitors import actor
from autopilot.errors import BnwError, Conflict
from autopilot.invocations.payloads import input_of
from autopilot.invocations.reading import find_invocation
from autopilot.models import Invocation
from autopilot.models.rules import Rule, Then
from autopilot.setup.replay import replay
from autopilot.setup.rules import RULE_OPTIONS, add_rule, find_rule, remove_rule
from autopilot.text import shorten


def rule_list(request: HttpRequest) -> HttpResponse:
    return page(request, "console/rules.html", {"rules": rules_as_json()})


def add(request: HttpRequest) -> HttpResponse:
    """With `like`, the id of a call, it starts as a rule that lets just that call run."""
    initial: dict[str, Any] = {"on": request.GET.get("on", "")}
    if "like" not in request.GET:
        return _form_page(request, initial, is_budget="budget" in request.GET)
    call = find_invocation(request.GET["like"])
    initial = _run_rule_for(call) | {"name": f"{call.tool[:48]}-like-{call.id[:6]}", "no_others": True}
    return _form_page(request, initial, like=input_of(call))


def edit(request: HttpRequest, name: str) -> HttpResponse:
    rule = find_rule(name)
    initial = as_fields(rule_settings(rule), RULE_OPTIONS) | {"name": name, "for": rule.holder_id or ""}
    return _form_page(request, initial, is_budget=bool(rule.sum), rule=rule)


def _form_page(
    request: HttpRequest,
    initial: dict[str, Any],
    *,
    is_budget: bool = False,
    like: object = None,
    rule: Rule | None = None,
) -> HttpResponse:
    form = RuleForm.of(request, initial=initial, is_budget=is_budget, like=like)
    form.fields["name"].disabled = rule is not None
    form.fields["name"].required = "save" in request.POST
    context: dict[str, Any] = {"form": form, "rule": rule, "tests": TESTS}
    if request.POST.keys() & {"save", "replay"} and form.is_valid():
        with form.showing_errors():
            name, settings = form.cleaned_data["name"], form.settings()
            if "save" in request.POST:
                return _save(request, name, settings, is_new=rule is None)
            context["replay"] = replay(name if rule else "", settings, by=actor(request))
    try:
        context["condition"] = form.condition()
    except BnwError as error:
        context["condition"] = error.message
    return page(request, "console/rule.html", context)


def _save(request: HttpRequest, name: str, settings: dict[str, Any], *, is_new: bool) -> HttpResponse:
    if is_new and Rule.objects.filter(name=name).exists():
        raise Conflict(f"There is a rule named {name} already.")
    adding = add_rule(name, settings, by=actor(request))
    report = carry_out(request, adding, f"Save the rule {name}?", reverse("rules"))
    messages.success(
        request, " ".join([f"Saved the rule {name}.", *(shorten(each, 300) for each in report["notes"])])
    )
    return redirect("queue" if "like" in request.GET else "rules")


@require_POST
def remove(request: HttpRequest, name: str) -> HttpResponse:
    with flashing_errors(request):
        removing, question = remove_rule(name, by=actor(request)), f"Remove the rule {name}?"
        carry_out(request, removing, question, reverse("rules"), button="Remove")
        messages.success(request, f"Removed the rule {name}.")
    return redirect("rules")


@require_POST
def allow_for_an_hour(request: HttpRequest, id: str) -> HttpResponse:
    call = find_invocation(id)
    # The same name each time, so that asking again renews the hour.
    name = f"hour-{call.tool[:40]}-{str(call.capability_id)[:8]}{call.requester_id[:8]}"
    with flashing_errors(request):
        adding = add_rule(name, _run_rule_for(call) | {"expires": "1h"}, by=actor(request))
        allowed = f"{call.requester} to call {call.tool} unasked for an hour"
        report = carry_out(request, adding, f"Allow {allowed}?", reverse("queue"), button="Allow")
        messages.success(request, " ".join([f"You allowed {allowed}.", *report["notes"]]))
    return redirect("queue")


def _run_rule_for(call: Invocation) -> dict[str, Any]:
    if call.capability is None or call.capability.removed_at or call.purged:
        raise Conflict("That call's tool is not shared here, or its input was purged.")
    return {"on": call.capability.tool, "for": call.requester_id, "then": Then.RUN.value}
