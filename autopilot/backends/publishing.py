"""What adding an MCP server and adding a model have in common."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from autopilot.access.backend import readiness_of
from autopilot.access.capabilities import Label, Tool, connect_service, publish
from autopilot.access.policies import policy_as_json
from autopilot.errors import Conflict, Invalid, NotReady
from autopilot.models import Capability, Service
from autopilot.models.capabilities import LETTERS

VERSION = 1
_MAX_NAME_LENGTH = 64


@dataclass(frozen=True)
class Added:
    name: str
    capabilities: list[Capability]
    statuses: dict[str, str]  # By operation: new, updated or unchanged.
    skipped: dict[str, str] = field(default_factory=dict)  # By operation: the reason.
    notes: Sequence[str] = ()

    @property
    def needs(self) -> list[str]:
        """What the owner must still do, or should look into."""
        problems = (readiness_of(each.revision).problem for each in self.capabilities)
        return list(dict.fromkeys(filter(None, [*problems, *self.notes])))

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "capabilities": [
                {**policy_as_json(each), "status": self.statuses[each.operation]}
                for each in self.capabilities
            ],
            "skipped": [{"operation": key, "reason": reason} for key, reason in self.skipped.items()],
            "needs": self.needs,
        }


def versioned(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {"version": VERSION, **settings}


def unversioned(stored: Mapping[str, Any]) -> dict[str, Any]:
    settings = dict(stored)
    if settings.pop("version") != VERSION:
        raise NotReady("This tool was shared by a newer version of BNW. Upgrade, or remove and add it again.")
    return settings


def kept_settings(name: str, kind: str) -> dict[str, Any] | None:
    service = Service.objects.filter(name=name).first()
    if service and service.kind != kind:
        raise Conflict(f"The name {name} is taken by a service of kind {service.kind}.", code="name_taken")
    return unversioned(service.settings) if service else None


def shared_under(name: str) -> dict[str, Capability]:
    """By operation."""
    capabilities = Capability.objects.filter(service__name=name).select_related("revision")
    return {each.operation: each for each in capabilities}


def tool_name(service: str, operation: str) -> str:
    """One that model providers accept, and that differs for operations that differ."""
    whole = f"{service}_{operation}"
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", whole)
    if len(name) <= _MAX_NAME_LENGTH and whole.isascii():
        return name
    digest = hashlib.sha256(whole.encode()).hexdigest()[:8]
    return f"{name[: _MAX_NAME_LENGTH - len(digest) - 1].rstrip('_')}_{digest}"


def owners_label(letter: str, *, destructive: bool = False) -> Label:
    if letter not in LETTERS:
        raise Invalid("A letter is r, w or x.")
    return Label(
        letter, "settled", "floor", destructive and letter == "x", "Set by the owner.", confirmed=True
    )


def publish_tools(
    name: str, kind: str, settings: Mapping[str, Any], tools: Sequence[Tool], *, by: str
) -> tuple[list[Capability], dict[str, str]]:
    """The capabilities, and the status of each by its operation. Call inside `write()`."""
    before = {operation: each.revision_id for operation, each in shared_under(name).items()}
    capabilities = publish(connect_service(name, kind, versioned(settings)), tools, by=by)
    statuses = dict.fromkeys((each.operation for each in capabilities), "new")
    for each in capabilities:
        if each.operation in before:
            statuses[each.operation] = (
                "unchanged" if before[each.operation] == each.revision_id else "updated"
            )
    return capabilities, statuses
