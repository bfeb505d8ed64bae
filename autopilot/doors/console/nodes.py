"""Contacts, and the owner's other devices."""

from shlex import quote

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from autopilot.doors.console import schema_rows
from autopilot.doors.console.forms import Form, code_field, text_field
from autopilot.doors.console.options import field_for
from autopilot.doors.console.pages import page
from autopilot.doors.console.plans import carry_out
from autopilot.doors.console.visitors import actor
from autopilot.errors import BnwError
from autopilot.models import Role
from autopilot.peers.offers import fetch_offer, fetch_offers
from autopilot.people.identities import find_identity, identities
from autopilot.people.node import node_card
from autopilot.services.connection import NETWORK_OPTIONS
from autopilot.setup.nodes import add_node, remove_node


class NodeForm(Form):
    source = code_field("Its address or its card", rows=2, example="https://bnw.example.com", required=True)
    name = text_field("Name", "Empty: what it calls itself.")
    expected_id = text_field("Its id", "If you give it, a node with another id is refused.")
    allow_private_network = field_for(NETWORK_OPTIONS[0])


def node_list(request: HttpRequest, role: Role) -> HttpResponse:
    form = NodeForm.of(request)
    if form.is_valid():
        with form.showing_errors():
            adding = add_node(role, form.cleaned_data["source"], form.cleaned_data, by=actor(request))
            node = carry_out(request, adding, f"Add this {role}?", request.path)
            messages.success(request, f"Added {node['name']}. Check that its id there is `{node['id']}`.")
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
    question = f"Remove the {role} {node}?"
    carry_out(request, remove_node(node, by=actor(request)), question, reverse(f"{role}s"), button="Remove")
    messages.success(request, f"Removed the {role} {node}.")
    return redirect(f"{role}s")
