"""What is connected, and one API's or server's tools."""

from collections import Counter, defaultdict
from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from autopilot.access.selection import Chosen, find_service, tools_of
from autopilot.doors.console.grants import grant_rows
from autopilot.doors.console.health import health
from autopilot.doors.console.pages import page
from autopilot.doors.console.plans import carry_out
from autopilot.doors.console.selection import chosen_tools, page_of
from autopilot.doors.console.visitors import actor
from autopilot.models import Capability, Mode, Service
from autopilot.setup.kinds import kind_of, server_of_service, servers_of
from autopilot.setup.plans import Report
from autopilot.setup.services import remove_tools


@require_safe
def service_list(request: HttpRequest) -> HttpResponse:
    letters: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for service_id, letter, count in (
        Capability.objects.shared().values_list("service", "revision__letter").annotate(Count("id"))
    ):
        letters[service_id][letter] = count
    needs = health()
    rows = [
        {
            "service": service,
            "kind": kind_of(service.kind),
            "server": server_of_service(service),
            "letters": sorted(letters[service.id].items()),
            "tools": sum(letters[service.id].values()),
            "troubles": needs.troubles_of(service.name),
        }
        for service in Service.objects.order_by("name")
    ]
    return page(request, "console/services.html", {"rows": rows})


def service_context(service: Service) -> dict[str, Any]:
    """For the heading and tabs that all of a service's pages share."""
    kind = kind_of(service.kind)
    own = {"Tools": "service", "Grants": "service-grants"}
    tabs = {title: reverse(route, args=[service.name]) for title, route in own.items()} | kind.tabs(service)
    places = {"servers": servers_of(service), "edit_url": kind.edit_url(service), "tabs": tabs}
    return {"service": service, "kind": kind, **places}


@require_safe
def service_page(request: HttpRequest, name: str) -> HttpResponse:
    service, needs = find_service(name), health()
    tools, troubles = tools_of(name), needs.troubles_of(name)
    stopped = {tool: trouble.need for trouble in troubles for tool in trouble.tools}
    context = {
        "rows": [(tool, stopped.get(tool.tool)) for tool in tools],
        "tags": sorted(Counter(tag for tool in tools for tag in tool.tags).items()),
        "troubles": troubles,
        "doubts": needs.doubts.get(name),
    }
    if shared := request.session.pop(f"shared {name}", None):
        easiest = min(tools, key=lambda tool: (tool.effective_mode != Mode.AUTO, "{" in tool.operation))
        context |= {"shared": shared, "first": easiest}
    return page(request, "console/service.html", service_context(service) | context)


def show_shared(request: HttpRequest, report: Report) -> HttpResponse:
    """Go to the service's page, which this once tells what was shared and what to do next."""
    for note in report["notes"]:
        messages.error(request, note)
    skipped = report["skipped"]
    shared = {"count": len(report["capabilities"]), "skipped": len(skipped), "reasons": skipped[:50]}
    request.session[f"shared {report['name']}"] = shared
    return redirect("service", report["name"])


@require_safe
def service_grants(request: HttpRequest, name: str) -> HttpResponse:
    service = find_service(name)
    everything = Chosen(service, tools_of(name))
    context = {"grant_rows": grant_rows(everything.tools), "chosen": everything}
    return page(request, "console/service_grants.html", service_context(service) | context)


@require_POST
def remove(request: HttpRequest, name: str) -> HttpResponse:
    chosen = chosen_tools(request, name)
    return _remove(request, chosen, f"Stop sharing {chosen}?", "Stop sharing")


@require_POST
def disconnect(request: HttpRequest, name: str) -> HttpResponse:
    service = find_service(name)
    return _remove(request, Chosen(service, tools_of(name)), f"Disconnect {service}?", "Disconnect")


def _remove(request: HttpRequest, chosen: Chosen, question: str, button: str) -> HttpResponse:
    carry_out(request, remove_tools(chosen, by=actor(request)), question, page_of(chosen), button=button)
    messages.success(request, f"Stopped sharing {chosen}.")
    return redirect("service", chosen.service.name) if tools_of(chosen.service.name) else redirect("services")
