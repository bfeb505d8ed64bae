"""The owners' pages about people, and each person's own token."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from autopilot.doors.console.forms import Cards, EditForm, Form, text_field
from autopilot.doors.console.options import as_fields, field_for
from autopilot.doors.console.pages import page
from autopilot.doors.console.plans import carry_out
from autopilot.doors.console.visitors import actor, for_everyone, visitor
from autopilot.models import Role
from autopilot.people.login_links import LINK_MINUTES, give_login_link
from autopilot.people.persons import PERSON_OPTIONS, agents_of, find_person, is_first, people
from autopilot.setup import persons
from autopilot.setup.plans import Report

_ROLES = {
    "member": ("Member", "Has agents and credentials of their own, and sees only their calls."),
    "approver": ("Approver", "Also sees the queue and the history, and decides. Changes no terms."),
    "owner": ("Owner", "Does everything."),
}


class PersonSettings(Form):
    role = Cards(_ROLES, initial="member")
    decides_for = field_for(PERSON_OPTIONS[1])

    def clean(self) -> None:
        if self.cleaned_data.get("role") != Role.APPROVER:
            self.cleaned_data["decides_for"] = []  # The field is hidden, but may have been filled.


class PersonChange(PersonSettings, EditForm):
    pass


class NewPerson(PersonSettings):
    name = text_field("Name", "They sign in with it.", example="ann", required=True)


def person_list(request: HttpRequest) -> HttpResponse:
    form = NewPerson.of(request)
    if form.is_valid():
        with form.showing_errors():
            name = form.cleaned_data["name"]
            adding = persons.add_person(name, form.cleaned_data, by=actor(request))
            return _shown_once(request, carry_out(request, adding, f"Add {name}?", request.path))
    return page(request, "console/people.html", {"form": form, "people": people()})


def person_page(request: HttpRequest, id: str) -> HttpResponse:
    person = find_person(id)
    form = PersonChange.of(request, initial=as_fields(vars(person), PERSON_OPTIONS))
    if form.is_valid():
        with form.showing_errors():
            edited = form.edited()
            change = persons.change_person(person, edited | {"unset": list(edited)}, by=actor(request))
            carry_out(request, change, f"Change the rights of {person}?", request.path)
            messages.success(request, f"Saved the rights of {person}.")
            return redirect("dashboard" if person == visitor(request) else "people")
    context = {"form": form, "person": person, "is_first": is_first(person), "agents": agents_of(person)}
    return page(request, "console/person.html", context)


@require_POST
def link(request: HttpRequest, id: str) -> HttpResponse:
    person = find_person(id)
    return _shown_once(request, {"name": person.name, "link": give_login_link(person, by=actor(request))})


@require_POST
def remove(request: HttpRequest, id: str) -> HttpResponse:
    person = find_person(id)
    removal, back = persons.remove_person(person, by=actor(request)), reverse("person", args=[person.id])
    carry_out(request, removal, f"Remove {person}?", back, button="Remove")
    messages.success(request, f"Removed {person}.")
    return redirect("people")


@for_everyone
@require_POST
def own_token(request: HttpRequest) -> HttpResponse:
    replacing = persons.replace_person_token(visitor(request), by=actor(request))
    question, back = "Replace your API token?", reverse("settings")
    return _shown_once(request, carry_out(request, replacing, question, back, button="Replace token"))


def _shown_once(request: HttpRequest, report: Report) -> HttpResponse:
    return page(request, "console/person_token.html", {"given": report, "minutes": LINK_MINUTES})
