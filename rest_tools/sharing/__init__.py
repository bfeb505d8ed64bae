"""Sharing operations of a stored document as tools."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from autopilot.access.backend import readiness_of
from autopilot.access.capabilities import connect_service, publish
from autopilot.access.policies import set_policy
from autopilot.models import Capability
from autopilot.store import write
from rest_tools.connection import Auth
from rest_tools.models import KIND, SignIn, StoredDocument
from rest_tools.oauth.tokens import drop_unused_sign_ins
from rest_tools.sharing.planning import Plan, Planner, ShareRequest
from rest_tools.sharing.selection import Selection
from rest_tools.sharing.settings import ConnectionChange

__all__ = ["Auth", "ConnectionChange", "Selection", "ShareRequest", "Shared", "share"]


@dataclass(frozen=True)
class Shared:
    name: str
    capabilities: list[Capability]
    statuses: dict[str, str]  # By operation: new, updated or unchanged.
    skipped: dict[str, str]  # By operation: the reason.
    needs: list[str]  # What the owner must still do before these tools can run.
    dry_run: bool

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "dry_run": self.dry_run,
            "capabilities": [self._capability_as_json(each) for each in self.capabilities],
            "skipped": [{"operation": key, "reason": reason} for key, reason in self.skipped.items()],
            "needs": self.needs,
        }

    def _capability_as_json(self, capability: Capability) -> dict[str, Any]:
        status = self.statuses[capability.operation]
        return {
            "id": None if self.dry_run and status == "new" else capability.id,
            "operation": capability.operation,
            "tool": capability.tool,
            "status": status,
            "server": capability.revision.config["connection"]["server"],
            "letter": capability.revision.letter,
            "marker": capability.revision.marker,
            "mode": capability.mode,
            "effective_mode": capability.effective_mode,
            "access": capability.audience,
        }


class _RollBack(Exception):
    pass


def share(stored: StoredDocument, request: ShareRequest, *, by: str, dry_run: bool = False) -> Shared:
    """Publish the chosen operations and set their policy: all of it, or nothing.

    An operation asked for by name must be shareable. One chosen in bulk may be skipped, with the reason.
    """
    planner = Planner(stored, request)
    planner.plan()  # Calls wait while a transaction is open, so the slow part is done before it.
    # A dry run is the real thing undone, so it cannot promise what sharing would refuse.
    with suppress(_RollBack), write():
        shared = _carry_out(planner.plan(), request, by, dry_run)
        if dry_run:
            raise _RollBack
    return shared


def _carry_out(plan: Plan, request: ShareRequest, by: str, dry_run: bool) -> Shared:
    service = connect_service(plan.name, KIND, plan.settings)
    for sign_in in {tool.config["oauth"]["sign_in"] for tool in plan.tools if tool.config["oauth"]}:
        SignIn.objects.get_or_create(id=sign_in, service=service)
    capabilities = publish(service, plan.tools, by=by)
    drop_unused_sign_ins()
    set_policy(capabilities, request.policy, by=by)
    statuses = {each.operation: _status(each, plan.earlier.get(each.operation)) for each in capabilities}
    problems = (readiness_of(each.revision).problem for each in capabilities)
    needs = list(dict.fromkeys(filter(None, problems)))
    return Shared(plan.name, capabilities, statuses, plan.skipped, needs, dry_run)


def _status(capability: Capability, earlier: Capability | None) -> str:
    if earlier is None:
        return "new"
    return "unchanged" if earlier.revision_id == capability.revision_id else "updated"
