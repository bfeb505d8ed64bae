"""What plans, the set-up file and the console ask of each kind of service. `BNW_KINDS` names them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol

from django.conf import settings
from django.urls import reverse
from django.utils.module_loading import import_string

from autopilot.access.capabilities import Tool
from autopilot.access.selection import tools_of
from autopilot.errors import NotReady
from autopilot.models import Capability, Revision, Service
from autopilot.models.sign_ins import SignIn
from autopilot.options import Option, Settings
from autopilot.people.actors import Actor
from autopilot.services.upgrades import upgraded


@dataclass(frozen=True)
class Wanted:
    """A service as the set-up file has it."""

    name: str
    settings: Settings
    tools: Mapping[str, Settings]  # By operation, each with the service's settings laid under its own.
    read: Callable[[str], bytes]  # A file beside the set-up file.
    prune: bool


class KeepFile(Protocol):
    def __call__(self, content: bytes, name: str = "") -> str:
        """Stores a file of an export, under that name if one is given, and gives its path."""


class Kind:
    """As it stands, this is all that is known of a backend that someone else wrote."""

    key = ""  # Its name in the set-up file.
    icon = "tools"
    options: Sequence[Option] = ()  # Of a service.
    tool_options: Sequence[Option] = ()  # Of one of its tools in the set-up file, beside the terms.

    def __init__(self, name: str) -> None:
        self.title = getattr(self, "title", name)

    def settings(self, stored: dict[str, Any]) -> dict[str, Any]:
        """A service's stored settings or a tool's configuration, by the names of the options."""
        return {}

    def shown(self, stored: dict[str, Any]) -> dict[str, Any]:
        """The same with what follows from them, such as a server that a document names."""
        return self.settings(stored)

    def export(self, service: Service, tools: Sequence[Capability], keep: KeepFile) -> list[dict[str, Any]]:
        """The settings of the service, then those of each tool."""
        stored = [service.settings, *(each.revision.config for each in tools)]
        return [self.settings(upgraded(service.kind, each)) for each in stored]

    def prepare(self, wanted: Wanted, by: Actor) -> Callable[[], "Offering"]:
        """Does the slow work. What it returns is called inside the transaction."""
        raise NotImplementedError

    def edit_url(self, service: Service) -> str:
        """The page on which to share more of a service, or change how it is reached."""
        return ""

    def tabs(self, service: Service) -> dict[str, str]:
        """The addresses of further pages about a service, by their titles."""
        signs_in = SignIn.objects.filter(service=service).exists()
        return {"Sign-in": reverse("service-sign-in", args=[service.name])} if signs_in else {}

    def judged_tighter(self, tools: Sequence[Capability]) -> dict[str, int]:
        """By service, how many of these tools an upgrade has judged tighter than they are shared."""
        return {}

    def readiness_keys(self, revisions: Sequence[Revision]) -> list[Hashable]:
        """Tools with one key are ready or not together, so a list need only check one of them."""
        return [revision.id for revision in revisions]


@dataclass(frozen=True)
class Offering:
    """A service's settings to store, and tools of it to publish."""

    name: str
    kind: str
    settings: Mapping[str, Any]
    tools: list[Tool]
    moved: Sequence[Tool] = ()  # Further tools, which only follow the settings.
    skipped: Mapping[str, str] = field(default_factory=dict)  # By operation: the reason.
    notes: Sequence[str] = ()
    then: Callable[[Service], object] = lambda _service: None  # What its kind keeps beside the tools.


@cache
def kind_of(name: str) -> Kind:
    kind: type[Kind] = import_string(settings.BNW_KINDS[name]) if name in settings.BNW_KINDS else Kind
    return kind(name)


def server_of(revision: Revision) -> str:
    """Where its calls go, if that is known."""
    try:
        return _server(revision.kind, revision.config)
    except NotReady:
        return ""


def server_of_service(service: Service) -> str:
    """The one that its new tools get."""
    return _server(service.kind, service.settings)


def servers_of(service: Service) -> dict[str, list[str]]:
    """Its tools by their servers. Its own server comes first."""
    servers: dict[str, list[str]] = {server_of_service(service): []}
    for each in tools_of(service.name):
        servers.setdefault(server_of(each.revision), []).append(each.tool)
    return servers


def _server(kind: str, stored: dict[str, Any]) -> str:
    shown = kind_of(kind).shown(upgraded(kind, stored))
    program = "a program on this computer" if "command" in shown else ""  # Its arguments may hold a key.
    return str(shown.get("server") or shown.get("url") or program)
