"""Connecting a service of any kind, and removing its tools."""

import hashlib
import re
from collections.abc import Callable
from typing import Any

from django.utils import timezone

from autopilot.access.capabilities import connect_service, publish
from autopilot.access.grants import withdraw_grants
from autopilot.access.policies import policy_as_json
from autopilot.access.selection import Chosen, tools_of
from autopilot.errors import Conflict
from autopilot.lookup import is_name
from autopilot.models import Capability, Grant, Service
from autopilot.models.sign_ins import SignIn
from autopilot.options import Settings
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth.tokens import drop_unused_sign_ins
from autopilot.services.own_credentials import drop_unused_credentials
from autopilot.services.upgrades import upgraded, versioned
from autopilot.setup.kinds import Offering, server_of
from autopilot.setup.plans import Action, Report
from autopilot.setup.terms import change_terms

_MAX_NAME_LENGTH = 64


def share_tools(offer: Callable[[], Offering], given: Settings, *, by: Actor) -> Action:
    """`given` has the terms for all of the tools, and under `first_terms` those for the new ones."""

    def make() -> Report:
        offering = offer()
        before = {each.operation: each.revision_id for each in tools_of(offering.name)}
        tools = connect(offering, by=by)
        change_terms(
            [each for each in tools if each.operation not in before], given.get("first_terms", {}), by=by
        )
        change_terms(tools, given, by=by)
        rows = [_tool_as_json(each, before.get(each.operation)) for each in tools]
        return {
            "name": offering.name,
            "capabilities": rows,
            "skipped": [{"operation": key, "reason": reason} for key, reason in offering.skipped.items()],
            "needs": list(dict.fromkeys(filter(None, [*(row["problem"] for row in rows), *offering.notes]))),
            "notes": list(offering.notes),
        }

    return Action(by, make, unapplied=_without_new_ids)


def connect(offering: Offering, *, by: Actor) -> list[Capability]:
    """Call inside an action."""
    service = connect_service(offering.name, offering.kind, versioned(offering.kind, offering.settings))
    tools = [*offering.tools, *offering.moved]
    for sign_in in {each.config["oauth"]["sign_in"] for each in tools if each.config.get("oauth")}:
        SignIn.objects.update_or_create(id=sign_in, defaults={"service": service})
    capabilities = publish(service, tools, by=by)
    drop_unused_sign_ins()
    drop_unused_credentials(service)
    offering.then(service)
    return capabilities[: len(offering.tools)]


def remove_tools(chosen: Chosen, *, by: Actor) -> Action:
    """Their pending calls are rejected. A sign-in and a service go with their last tool."""

    def make() -> Report:
        tools = chosen.current()
        for tool in tools:
            Capability.objects.filter(id=tool.id).update(removed_at=timezone.now(), service=None)
        withdraw_grants(Grant.objects.exclude(capability__removed_at=None), "the tool was removed")
        Service.objects.filter(id=chosen.service.id, capabilities=None).delete()
        drop_unused_sign_ins()
        drop_unused_credentials(chosen.service)
        audit.record(by, "remove", chosen.service, tools=[each.tool for each in tools])
        return {"removed": [{"id": each.id, "tool": each.tool} for each in tools]}

    return Action(by, make)


def kept_settings(name: str, kind: str) -> dict[str, Any]:
    """Empty if no service has the name."""
    service = Service.objects.filter(name=name).first() if is_name(name) else None
    if service and service.kind != kind:
        raise Conflict(f"The name {name} is taken by a service of kind {service.kind}.", code="name_taken")
    return upgraded(kind, service.settings) if service else {}


def shared_under(name: str) -> dict[str, Capability]:
    """By operation."""
    return {each.operation: each for each in tools_of(name)}


def tool_name(service: str, operation: str) -> str:
    """One that model providers accept, and that differs for operations that differ."""
    whole = f"{service}_{operation}"
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", whole)
    if len(name) <= _MAX_NAME_LENGTH and whole.isascii():
        return name
    digest = hashlib.sha256(whole.encode()).hexdigest()[:8]
    return f"{name[: _MAX_NAME_LENGTH - len(digest) - 1].rstrip('_')}_{digest}"


def _tool_as_json(tool: Capability, earlier_revision: str | None) -> dict[str, Any]:
    status = {None: "new", tool.revision_id: "unchanged"}.get(earlier_revision, "updated")
    endpoint = Endpoint.of(tool.revision)
    auth = endpoint.connection.auth.kind if endpoint else "none"
    return policy_as_json(tool) | {"status": status, "server": server_of(tool.revision), "auth": auth}


def _without_new_ids(report: Report) -> Report:
    rows = [row | {"id": None} if row["status"] == "new" else row for row in report["capabilities"]]
    return report | {"capabilities": rows}
