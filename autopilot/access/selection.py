"""The tools of one service that a command, route or form acts on."""

from collections.abc import Collection
from dataclasses import dataclass

from autopilot.access.capabilities import find_capability
from autopilot.access.grants import usable_by
from autopilot.errors import Conflict, NotFound
from autopilot.lookup import is_name
from autopilot.models import Capability, Identity, Service
from autopilot.text import plural, shorten, suggestion


@dataclass(frozen=True)
class Chosen:
    service: Service
    tools: list[Capability]
    whole: bool = False  # The service itself was named, so a bar covers its later tools too.

    def __str__(self) -> str:
        return (
            self.tools[0].tool
            if len(self.tools) == 1
            else f"{plural(len(self.tools), 'tool')} of {self.service}"
        )

    @property
    def ids(self) -> str:
        return " ".join(tool.id for tool in self.tools)

    def current(self) -> list[Capability]:
        """As they are now. Call inside `write()`."""
        ids = {each.id for each in self.tools}
        tools = [each for each in tools_of(self.service.name) if each.id in ids]
        if len(tools) < len(ids):
            raise Conflict("One of these tools has been removed meanwhile.", code="stale_plan")
        return tools


def find_service(name: str, member: Identity | None = None) -> Service:
    """One that is not open to `member` looks just like one that does not exist."""
    known = Service.objects.filter(capabilities__in=usable_by(member)) if member else Service.objects.all()
    service = known.filter(name=name).first() if is_name(name) else None
    if service is None:
        nearest = suggestion(name, known.values_list("name", flat=True).distinct())
        raise NotFound(f"No API or server is connected as {shorten(name, 64)}.{nearest}")
    return service


def tools_of(service: str) -> list[Capability]:
    return list(Capability.objects.filter(service__name=service).for_listing()) if is_name(service) else []


def choose_tools(name: str, *, tags: Collection[str] = (), letters: Collection[str] = ()) -> Chosen:
    """One tool, or all of a service's by its name; then those with one of the tags and one of the letters."""
    of_service = tools_of(name)
    try:
        found = of_service or [find_capability(name)]
    except NotFound:
        names = [*Service.objects.values_list("name", flat=True)]
        names += Capability.objects.shared().values_list("tool", flat=True)
        raise NotFound(
            f"There is no tool or API {shorten(name, 80)}.{suggestion(name, names)}", code="unknown_tool"
        ) from None
    known_tags = {tag for each in found for tag in each.tags}
    for tag in tags:
        if tag not in known_tags:
            raise NotFound(f"No tool of {name} has the tag {shorten(tag, 80)}.{suggestion(tag, known_tags)}")
    chosen = [each for each in found if is_selected(each, tags, letters)]
    if not chosen:
        raise NotFound(f"No tool of {name} fits those tags and letters.")
    return Chosen(find_service(str(chosen[0].service)), chosen, bool(of_service) and not (tags or letters))


def is_selected(capability: Capability, tags: Collection[str], letters: Collection[str]) -> bool:
    has_tag = not tags or any(tag in tags for tag in capability.tags)
    return has_tag and (not letters or capability.revision.letter in letters)
