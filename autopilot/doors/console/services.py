"""What is connected, and one API's or server's tools."""

from collections import Counter, defaultdict
from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from autopilot.doors.console.grants import holdings
from autopilot.doors.console.health import health
from autopilot.doors.console.kinds import kind_of
from autopilot.doors.console.pages import ask_to_confirm, is_confirmed, page
from autopilot.doors.console.selection import Chosen, chosen_tools, find_service, tools_of
from autopilot.models import Capability, Mode, Service
from autopilot.people.audit import CONSOLE
from autopilot.text import plural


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
            "address": kind_of(service.kind).address(service),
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
    places = {"address": kind.address(service), "edit_url": kind.edit_url(service), "tabs": tabs}
    return {"service": service, "kind": kind, **places}


@require_safe
def service_page(request: HttpRequest, name: str) -> HttpResponse:
    service, needs = find_service(name), health()
    tools, troubles = tools_of(service), needs.troubles_of(name)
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


def show_shared(request: HttpRequest, name: str, count: int, skipped: dict[str, str]) -> HttpResponse:
    """Go to the service's page, which this once tells what was shared and what to do next."""
    some = list(skipped.items())[:50]
    request.session[f"shared {name}"] = {"count": count, "skipped": len(skipped), "reasons": some}
    return redirect("service", name)


@require_safe
def service_grants(request: HttpRequest, name: str) -> HttpResponse:
    service = find_service(name)
    everything = Chosen(service, tools_of(service))
    context = {"holdings": holdings(everything.tools), "chosen": everything}
    return page(request, "console/service_grants.html", service_context(service) | context)


@require_POST
def remove(request: HttpRequest, name: str) -> HttpResponse:
    chosen = chosen_tools(request, name)
    return _remove(request, chosen, f"Stop sharing {chosen}?", "Stop sharing")


@require_POST
def disconnect(request: HttpRequest, name: str) -> HttpResponse:
    service = find_service(name)
    return _remove(request, Chosen(service, tools_of(service)), f"Disconnect {service}?", "Disconnect")


def _remove(request: HttpRequest, chosen: Chosen, question: str, button: str) -> HttpResponse:
    service = chosen.service
    is_last = len(chosen.tools) == service.capabilities.count()
    if not is_confirmed(request):
        consequences = [
            f"Agents and other nodes lose {plural(len(chosen.tools), 'tool')}. Pending requests are "
            "rejected, and grants are revoked.",
            *([f"{service} goes too, with its settings and any sign-in."] if is_last else []),
            "The history, the receipts and your secrets stay.",
        ]
        return ask_to_confirm(request, question, consequences, button=button, back=chosen.url)
    kind_of(service.kind).remove(chosen.tools, by=CONSOLE)
    messages.success(request, f"Stopped sharing {chosen}.")
    return redirect("services") if is_last else redirect("service", service.name)
