"""The tools of one service that a form acts on."""

from django.http import HttpRequest
from django.urls import reverse

from autopilot.access.selection import Chosen, find_service, tools_of
from autopilot.errors import Invalid


def chosen_tools(request: HttpRequest, name: str) -> Chosen:
    """By id, so that a tool which was shared after the page was drawn is left alone."""
    service, shared = find_service(name), tools_of(name)
    ids = {each for value in request.POST.getlist("tools") for each in value.split()}
    tools = [tool for tool in shared if tool.id in ids]
    if not tools:
        raise Invalid("Choose at least one tool.")
    return Chosen(service, tools, whole=bool(request.POST.get("whole")) or 1 < len(tools) == len(shared))


def page_of(chosen: Chosen) -> str:
    if len(chosen.tools) == 1 and not chosen.whole:
        return reverse("tool", args=[chosen.tools[0].tool])
    return reverse("service", args=[chosen.service.name])
