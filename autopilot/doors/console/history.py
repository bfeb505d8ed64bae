"""Past calls and past decisions, a page at a time and without ever counting them."""

from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from autopilot.doors.console.forms import Form, text_field
from autopilot.doors.console.pages import page
from autopilot.doors.console.visitors import for_everyone, visitor
from autopilot.errors import Invalid
from autopilot.invocations.history import find_calls
from autopilot.invocations.outcomes import OUTCOMES
from autopilot.invocations.reading import invocations_of
from autopilot.models import AuditEntry, Identity, Role
from autopilot.models.capabilities import LETTERS
from autopilot.models.invocations import InvocationQuerySet
from autopilot.people.identities import name_of
from autopilot.search.words import stem
from autopilot.text import shorten

PAGE_SIZE = 50


class HistoryFilter(Form):
    search = text_field("Id or input", example="Any")
    tool = text_field("Tool or API", example="Any")
    outcome = forms.ChoiceField(label="State", choices=[("", "Any"), *OUTCOMES.items()], required=False)
    status = forms.IntegerField(required=False, widget=forms.NumberInput({"placeholder": "Any"}))
    letter = forms.ChoiceField(choices=[("", "Any"), *((each, each) for each in LETTERS)], required=False)
    since = forms.CharField(required=False, widget=forms.TextInput({"type": "datetime-local"}))
    until = forms.CharField(required=False, widget=forms.TextInput({"type": "datetime-local"}))
    zone = text_field("The browser's time zone")
    before = text_field("Before")


class AuditFilter(Form):
    search = text_field("Search", example="An action, a tool, a name")
    before = forms.IntegerField(required=False)


@for_everyone
@require_safe
def history(request: HttpRequest) -> HttpResponse:
    form = HistoryFilter(request.GET)
    choices = _requesters(request.GET.get("requester", ""), visitor(request))
    form.fields["requester"] = forms.ChoiceField(label="Asked by", choices=choices, required=False)
    found = None
    if form.is_valid():
        with form.showing_errors():
            asked = dict(form.cleaned_data)
            found = find_calls(
                _older_than(asked.pop("before"), visitor(request)),
                asked,
                PAGE_SIZE,
                _zone(asked["zone"] if asked["since"] or asked["until"] else ""),
                visitor(request),
            )
    return page(request, "console/history.html", {"form": form, "found": found})


@require_safe
def audit_trail(request: HttpRequest) -> HttpResponse:
    form = AuditFilter(request.GET)
    entries = AuditEntry.objects.order_by("-id")
    asked = form.cleaned_data if form.is_valid() else {}
    for word in asked.get("search", "").split()[:10]:
        # An action is stored as its verb, so "approved" must find `invocation.approve`.
        holds = [(f"{name}__icontains", word) for name in ("actor", "action", "subject", "detail")]
        entries = entries.filter(Q(*holds, ("action__icontains", stem(word.lower())), _connector=Q.OR))
    if before := asked.get("before"):
        entries = entries.filter(id__lt=before)
    rows = list(entries[: PAGE_SIZE + 1])
    older = rows[PAGE_SIZE - 1].id if len(rows) > PAGE_SIZE else None
    return page(request, "console/audit.html", {"form": form, "rows": rows[:PAGE_SIZE], "older": older})


def _requesters(chosen: str, viewer: Identity) -> list[tuple[str, str]]:
    """By name, which finds the calls of all who have had it. A link may give an id instead."""
    named = Identity.objects.exclude(name="").defer("card", "sealed_keys").order_by("name")
    if not viewer.is_owner:
        named = named.filter(id__in=invocations_of(viewer).order_by().values("requester"))
    labels = {each.name: name_of(each) for each in named}
    labels |= {each.name: each.name for each in named if name_of(each) == each.name}
    if chosen and chosen not in (*labels, Role.STRANGER):
        labels[chosen] = next((name_of(each) for each in named if each.id == chosen), shorten(chosen, 16))
    return [("", "Anyone"), *labels.items(), (Role.STRANGER, "Strangers")]


def _older_than(id: str, viewer: Identity) -> InvocationQuerySet:
    rows = invocations_of(viewer)
    if last := rows.filter(id=id).values_list("created_at", flat=True).first():
        return rows.filter(created_at__lte=last).exclude(created_at=last, id__gte=id)
    return rows


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid(f"This node does not know the time zone {shorten(name, 40)}.") from None
