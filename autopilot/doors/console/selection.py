"""The tools of one service that a form acts on."""

from dataclasses import dataclass

from django.http import HttpRequest
from django.urls import reverse

from autopilot.errors import Invalid, NotFound
from autopilot.lookup import is_name
from autopilot.models import Capability, Service
from autopilot.text import plural, shorten


@dataclass(frozen=True)
class Chosen:
    service: Service
    tools: list[Capability]

    def __str__(self) -> str:
        return (
            self.tools[0].tool
            if len(self.tools) == 1
            else f"{plural(len(self.tools), 'tool')} of {self.service}"
        )

    @property
    def ids(self) -> str:
        return " ".join(tool.id for tool in self.tools)

    @property
    def url(self) -> str:
        if len(self.tools) == 1:
            return reverse("tool", args=[self.tools[0].tool])
        return reverse("service", args=[self.service.name])


def find_service(name: str) -> Service:
    service = Service.objects.filter(name=name).first() if is_name(name) else None
    if service is None:
        raise NotFound(f"No API or server is connected as {shorten(name, 64)}.")
    return service


def tools_of(service: Service) -> list[Capability]:
    return list(Capability.objects.filter(service=service).for_listing())


def chosen_tools(request: HttpRequest, name: str) -> Chosen:
    """By id, so that a tool which was shared after the page was drawn is left alone."""
    service = find_service(name)
    ids = {each for value in request.POST.getlist("tools") for each in value.split()}
    tools = [tool for tool in tools_of(service) if tool.id in ids]
    if not tools:
        raise Invalid("Choose at least one tool.")
    return Chosen(service, tools)
