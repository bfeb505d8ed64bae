from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from autopilot.access.grants import open_to
from autopilot.doors.console.forms import Form, switch, text_field
from autopilot.doors.console.pages import ask_to_confirm, is_confirmed, page
from autopilot.doors.console.payloads import indented
from autopilot.home import home_path
from autopilot.models import Identity, Role
from autopilot.models.identities import ToolList
from autopilot.people.audit import CONSOLE
from autopilot.people.identities import find_identity, identities
from autopilot.setup import agents


class AgentSettings(Form):
    tool_list = forms.ChoiceField(
        label="How it meets its tools", choices=ToolList.choices, initial=ToolList.AUTO.value
    )
    may_use_contacts = switch("Let it use my contacts' and devices' tools", "It calls them in your name.")


class NewAgent(AgentSettings):
    name = text_field("Name", "You will see it beside each request.", example="coding-agent", required=True)


def agent_list(request: HttpRequest) -> HttpResponse:
    form = NewAgent.of(request)
    if form.is_valid():
        with form.showing_errors("name"):
            return _credentials(request, *agents.add_agent(by=CONSOLE, **form.cleaned_data))
    return page(request, "console/agents.html", {"form": form, "agents": identities(Role.AGENT)})


def agent_page(request: HttpRequest, id: str) -> HttpResponse:
    agent = find_identity(id, Role.AGENT)
    form = AgentSettings.of(request, initial=agents.agent_as_json(agent))
    if form.is_valid():
        agents.change_agent(agent, by=CONSOLE, **form.cleaned_data)
        messages.success(request, f"Saved the settings of {agent}.")
        return redirect("agents")
    return page(
        request, "console/agent.html", {"form": form, "agent": agent, "tools": open_to(agent).count()}
    )


@require_POST
def rotate(request: HttpRequest, id: str) -> HttpResponse:
    agent = find_identity(id, Role.AGENT)
    if is_confirmed(request):
        return _credentials(request, agent, agents.replace_agent_token(agent, by=CONSOLE))
    consequences = ["Its present token stops working at once. Its grants and pending requests stay."]
    back = reverse("agent", args=[agent.id])
    return ask_to_confirm(
        request, f"Give {agent} a new token?", consequences, button="Replace token", back=back
    )


@require_POST
def remove(request: HttpRequest, id: str) -> HttpResponse:
    agent = find_identity(id, Role.AGENT)
    if not is_confirmed(request):
        consequences = [
            "Its token stops working, its grants are revoked and its pending requests are cancelled."
        ]
        back = reverse("agent", args=[agent.id])
        return ask_to_confirm(request, f"Remove the agent {agent}?", consequences, button="Remove", back=back)
    agents.remove_agent(agent, by=CONSOLE)
    messages.success(request, f"Removed the agent {agent}.")
    return redirect("agents")


def _credentials(request: HttpRequest, agent: Identity, token: str) -> HttpResponse:
    """The answer to the form itself: a redirect would have to keep the token somewhere."""
    credentials = agents.credentials_as_json(agent, token)
    context = {
        "agent": agent,
        "credentials": credentials,
        "config": indented(credentials["mcp_config"]),
        "tools": open_to(agent).count(),
        "home": home_path(),
    }
    return page(request, "console/agent_token.html", context)
