"""Past calls and past decisions, a page at a time and without ever counting them."""

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from autopilot.doors.console.forms import Form, text_field
from autopilot.doors.console.pages import page
from autopilot.invocations.reading import invocations_of
from autopilot.models import UNFINISHED, AuditEntry, Capability, Invocation, Role, State
from autopilot.models.capabilities import LETTERS
from autopilot.models.invocations import InvocationQuerySet
from autopilot.people.identities import identities

PAGE_SIZE = 50


class HistoryFilter(Form):
    tool = text_field("Tool or API", example="Any")
    state = forms.ChoiceField(choices=[("", "Any"), *State.choices], required=False)
    letter = forms.ChoiceField(choices=[("", "Any"), *((each, each) for each in LETTERS)], required=False)
    before = text_field("Before")


class AuditFilter(Form):
    search = text_field("Search", example="An action, a tool, a name")
    before = forms.IntegerField(required=False)


@require_safe
def history(request: HttpRequest) -> HttpResponse:
    form = HistoryFilter(request.GET)
    known = identities().exclude(role=Role.STRANGER).values_list("id", "name")
    form.fields["requester"] = forms.ChoiceField(
        label="Asked by", choices=[("", "Anyone"), *known, (Role.STRANGER, "Strangers")], required=False
    )
    rows = list(_filtered(**form.cleaned_data).for_listing()[: PAGE_SIZE + 1]) if form.is_valid() else []
    older = rows[PAGE_SIZE - 1].id if len(rows) > PAGE_SIZE else None
    return page(request, "console/history.html", {"form": form, "rows": rows[:PAGE_SIZE], "older": older})


@require_safe
def audit_trail(request: HttpRequest) -> HttpResponse:
    form = AuditFilter(request.GET)
    entries = AuditEntry.objects.order_by("-id")
    asked = form.cleaned_data if form.is_valid() else {}
    if search := asked.get("search"):
        columns = ("actor", "action", "subject", "detail")
        entries = entries.filter(Q(*((f"{name}__icontains", search) for name in columns), _connector=Q.OR))
    if before := asked.get("before"):
        entries = entries.filter(id__lt=before)
    rows = list(entries[: PAGE_SIZE + 1])
    older = rows[PAGE_SIZE - 1].id if len(rows) > PAGE_SIZE else None
    return page(request, "console/audit.html", {"form": form, "rows": rows[:PAGE_SIZE], "older": older})


def _filtered(tool: str, state: str, letter: str, requester: str, before: str) -> InvocationQuerySet:
    rows = _in_state(invocations_of(None), state).order_by("-created_at", "-id")
    if tool:
        named = Capability.objects.filter(Q(tool__icontains=tool) | Q(service__name=tool))
        rows = rows.filter(Q(capability__in=named) | Q(capability=None, tool__icontains=tool))
    if letter:
        rows = rows.filter(revision__letter=letter)
    if requester:
        rows = rows.filter(
            Q(requester__role=requester) if requester == Role.STRANGER else Q(requester=requester)
        )
    if last := Invocation.objects.filter(id=before).values_list("created_at", flat=True).first():
        rows = rows.filter(created_at__lte=last).exclude(created_at=last, id__gte=before)
    return rows


def _in_state(rows: InvocationQuerySet, state: str) -> InvocationQuerySet:
    """Each put so that an index gives the newest first."""
    if state == State.COMPLETED:
        return rows.exclude(state__in=set(State) - {State.COMPLETED})
    if state in UNFINISHED:
        return rows.filter(state=state)
    return rows.with_errors().filter(state=state) if state else rows
