"""Contacts, and the owner's other devices."""

from shlex import quote

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from autopilot.doors.console import schema_rows
from autopilot.doors.console.forms import Form, code_field, private_network_switch, text_field
from autopilot.doors.console.pages import ask_to_confirm, is_confirmed, page
from autopilot.errors import BnwError
from autopilot.models import Role
from autopilot.peers.contacts import add_node, remove_node
from autopilot.peers.offers import fetch_offer, fetch_offers
from autopilot.people.audit import CONSOLE
from autopilot.people.identities import find_identity, identities
from autopilot.people.node import node_card


class NodeForm(Form):
    source = code_field("Its address or its card", rows=2, example="https://bnw.example.com", required=True)
    name = text_field("Name", "Empty: what it calls itself.")
    expected_id = text_field("Its id", "If you give it, a node with another id is refused.")
    allow_private_network = private_network_switch()


def node_list(request: HttpRequest, role: Role) -> HttpResponse:
    form = NodeForm.of(request)
    if form.is_valid():
        with form.showing_errors():
            node = add_node(role, by=CONSOLE, **form.cleaned_data)
            messages.success(request, f"Added {node}. Check that its id there is `{node.id}`.")
            return redirect(f"{role}s")
    context = {"form": form, "role": role.value, "nodes": identities(role), "card": node_card()}
    return page(request, "console/nodes.html", context)


@require_safe
def offers(request: HttpRequest, role: Role, id: str) -> HttpResponse:
    node = find_identity(id, role)
    context: dict[str, object] = {"node": node, "call": f"bnw invoke call --node {quote(node.name)}"}
    try:
        if tool := request.GET.get("tool"):
            offer = fetch_offer(node, tool)
            context |= {"offer": offer, **schema_rows.shown(offer.input_schema)}
            return page(request, "console/offer.html", context)
        context["offers"] = fetch_offers(node)
    except BnwError as error:
        context["problem"] = error.message
    return page(request, "console/offers.html", context)


@require_POST
def remove(request: HttpRequest, role: Role, id: str) -> HttpResponse:
    node = find_identity(id, role)
    if not is_confirmed(request):
        consequences = ["It becomes a stranger to this node, and loses every grant."]
        back = reverse(f"{role}s")
        return ask_to_confirm(request, f"Remove the {role} {node}?", consequences, button="Remove", back=back)
    remove_node(node, by=CONSOLE)
    messages.success(request, f"Removed the {role} {node}.")
    return redirect(f"{role}s")
