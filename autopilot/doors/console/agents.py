from collections import defaultdict

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from autopilot.access.grants import open_to
from autopilot.access.terms import access_as_json
from autopilot.doors.console.forms import EditForm, Form, text_field
from autopilot.doors.console.options import as_fields, field_for
from autopilot.doors.console.pages import page
from autopilot.doors.console.payloads import indented
from autopilot.doors.console.plans import carry_out
from autopilot.doors.console.visitors import actor, for_everyone, visitor
from autopilot.home import home_path, mcp_url
from autopilot.models.identities import ToolList
from autopilot.people.agents import AGENT_OPTIONS, CLIENT_OPTIONS, PERSON, agents_seen_by, find_agent
from autopilot.people.consents import client_as_json
from autopilot.people.identities import find_identity
from autopilot.people.persons import is_team, people
from autopilot.setup import agents
from autopilot.setup.plans import Report


class AgentSettings(Form):
    tool_list = forms.ChoiceField(
        label="How it meets its tools", choices=ToolList.choices, initial=ToolList.AUTO.value
    )
    may_use_contacts, services, up_to = map(field_for, AGENT_OPTIONS[1:4])
    client, max_answer, wait, max_name = map(field_for, CLIENT_OPTIONS)


class AgentChange(AgentSettings, EditForm):
    pass


class NewAgent(AgentSettings):
    name = text_field("Name", "You will see it beside each request.", example="coding-agent", required=True)


@for_everyone
def agent_list(request: HttpRequest) -> HttpResponse:
    form = NewAgent.of(request, initial={"person": visitor(request).id})
    if visitor(request).is_owner and is_team():
        choices = [(each.id, each.name) for each in people()]
        form.fields["person"] = forms.ChoiceField(label=PERSON.label, choices=choices, required=False)
    if form.is_valid():
        with form.showing_errors("name"):
            name = form.cleaned_data["name"]
            adding = agents.add_agent(name, form.cleaned_data, by=actor(request))
            return _credentials(
                request, carry_out(request, adding, f"Add the agent {name}?", reverse("agents"))
            )
    return page(
        request,
        "console/agents.html",
        {"form": form, "agents": agents_seen_by(visitor(request)), "mcp_url": mcp_url()},
    )


@for_everyone
def agent_page(request: HttpRequest, id: str) -> HttpResponse:
    agent = find_agent(id, visitor(request))
    form = AgentChange.of(request, initial=as_fields(vars(agent), AGENT_OPTIONS))
    if not visitor(request).is_owner:
        del form.fields["may_use_contacts"]
    if form.is_valid():
        with form.showing_errors():
            edited = form.edited()
            change = agents.change_agent(agent, edited | {"unset": list(edited)}, by=actor(request))
            carry_out(request, change, f"Change the settings of {agent}?", request.path)
            messages.success(request, f"Saved the settings of {agent}.")
            return redirect("agents")
    services = defaultdict(list)
    for row in access_as_json(agent, for_owner=visitor(request).is_owner):
        services[row["service"]].append(row)
    context = {
        "form": form,
        "agent": agent,
        "client": client_as_json(agent),
        "tools": open_to(agent).count(),
        "services": sorted(services.items()),
    }
    return page(request, "console/agent.html", context)


@for_everyone
@require_POST
def rotate(request: HttpRequest, id: str) -> HttpResponse:
    """A reload posts a plan that was made for the old token, and so replaces nothing."""
    agent = find_agent(id, visitor(request))
    question, back = f"Give {agent} a new token?", reverse("agent", args=[agent.id])
    replacing = agents.replace_agent_token(agent, by=actor(request))
    return _credentials(request, carry_out(request, replacing, question, back, button="Replace token"))


@for_everyone
@require_POST
def remove(request: HttpRequest, id: str) -> HttpResponse:
    agent = find_agent(id, visitor(request))
    question, back = f"Remove the agent {agent}?", reverse("agent", args=[agent.id])
    carry_out(request, agents.remove_agent(agent, by=actor(request)), question, back, button="Remove")
    messages.success(request, f"Removed the agent {agent}.")
    return redirect("agents")


def _credentials(request: HttpRequest, credentials: Report) -> HttpResponse:
    """The answer to the form itself: a redirect would have to keep the token somewhere."""
    agent = find_identity(credentials["id"])
    context = {
        "agent": agent,
        "credentials": credentials,
        "config": indented(credentials["mcp_config"]),
        "tools": open_to(agent).count(),
        "home": home_path(),
    }
    return page(request, "console/agent_token.html", context)
