"""What the pages ask of each kind of backend. `BNW_CONSOLE_KINDS` names those with pages of their own."""

from collections.abc import Hashable, Sequence
from functools import cache

from django.conf import settings
from django.utils.module_loading import import_string

from autopilot.access.capabilities import remove_capabilities
from autopilot.models import Capability, Revision, Service

_LOOKS = {
    "tool.rest": ("REST API", "api"),
    "tool.mcp": ("MCP server", "server"),
    "inference.chat": ("Model", "model"),
}


class Kind:
    def __init__(self, name: str) -> None:
        self.title, self.icon = _LOOKS.get(name, (name, "tools"))

    def address(self, service: Service) -> str:
        """Where its calls go."""
        return ""

    def edit_url(self, service: Service) -> str:
        """The page on which to share more of a service, or change how it is reached."""
        return ""

    def facts(self, revision: Revision) -> dict[str, str]:
        """Lines for a tool's Autopilot panel."""
        return {}

    def tabs(self, service: Service) -> dict[str, str]:
        """The addresses of further pages about a service, by their titles."""
        return {}

    def readiness_keys(self, revisions: Sequence[Revision]) -> list[Hashable]:
        """Tools with one key are ready or not together, so a list need only check one of them."""
        return [revision.id for revision in revisions]

    def remove(self, capabilities: Sequence[Capability], *, by: str) -> None:
        remove_capabilities(capabilities, by=by)


@cache
def kind_of(name: str) -> Kind:
    path = settings.BNW_CONSOLE_KINDS.get(name)
    kind: Kind = import_string(path)(name) if path else Kind(name)
    return kind
