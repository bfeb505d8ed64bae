"""All the terms at one moment: who can call which tool, how, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.utils import timezone

from autopilot.access.ceilings import is_under_ceiling
from autopilot.access.grants import in_audience
from autopilot.access.rules.verdicts import covers
from autopilot.models import Capability, Grant, Identity, Mode, Service
from autopilot.models.capabilities import Bar, Stop
from autopilot.models.rules import Rule
from autopilot.people.identities import identities

_LARGE = ("descriptor", "input_schema", "config", "description")


@dataclass(frozen=True)
class Access:
    reason: str  # grant or audience; for someone who cannot call, barred or nothing.
    runs: bool = False  # Without asking the owner.
    always_asks: bool = False

    @property
    def can_call(self) -> bool:
        return self.reason in ("grant", "audience")


class Rights:
    """Agrees with `authorize`, but signs nothing, and reads each table once."""

    def __init__(self) -> None:
        self.now = timezone.now()
        grants = Grant.objects.filter(Q(by_hand=True) | Q(ask=True), capability__removed_at=None)
        self.grants = {(each.holder_id, each.capability_id): each for each in grants.defer("envelope")}
        self.bars = set(Bar.objects.values_list("holder", "service", "operation"))
        of_note = Q(id__in={key[0] for key in (*self.grants, *self.bars)}) | ~Q(name="")
        self.holders = {each.id: each for each in identities().filter(of_note).defer("sealed_keys")}

    def given(self, holder: Identity, tool: Capability) -> Grant | None:
        """The grant by hand, if one holds."""
        grant = self.grants.get((holder.id, tool.id))
        return grant if grant and grant.by_hand and grant.holds_at(self.now) else None

    def access(self, holder: Identity, tool: Capability) -> Access:
        """What holds for an agent itself comes before what holds for its person."""
        levels = [holder, *filter(None, [self.holders.get(holder.person_id or "")])]
        ask = any(grant.ask for each in levels if (grant := self.grants.get((each.id, tool.id))))
        runs = tool.effective_mode == Mode.AUTO and not ask
        if not is_under_ceiling(tool, holder):
            return Access("", always_asks=ask)
        for level in levels:
            if self.given(level, tool):
                return Access("grant", runs, ask)
            if any((level.id, str(tool.service), each) in self.bars for each in ("", tool.operation)):
                return Access("barred", always_asks=ask)
        return Access("audience", runs, ask) if in_audience(tool, holder) else Access("", always_asks=ask)


class Terms(Rights):
    def __init__(self) -> None:
        super().__init__()
        self.services = {each.name: each for each in Service.objects.order_by("name")}
        tools = Capability.objects.shared().for_listing().defer(*(f"revision__{name}" for name in _LARGE))
        self.tools = {each.id: each for each in tools}
        self.rules = {each.name: each for each in Rule.objects.select_related("holder")}
        self.stops = set(Stop.objects.values_list("revision", flat=True))


def grants_as_json(tools: Sequence[Capability], holder: Identity | None = None) -> list[dict[str, Any]]:
    """The grants and bars on these tools."""
    rights = Rights()
    stored = Grant.objects.filter(capability__service__in={each.service_id for each in tools})
    grants = {(each.holder_id, each.capability_id): each for each in stored.select_related("holder")}
    holders = {each.holder for each in grants.values()} | {*rights.holders.values()}
    rows = []
    for tool in tools:
        for each in [holder] if holder else sorted(holders, key=lambda each: each.name):
            grant, barred = grants.get((each.id, tool.id)), rights.access(each, tool).reason == "barred"
            if grant or barred:
                rows.append(_grant_as_json(grant or Grant(), tool, each, barred))
    return rows


def access_as_json(holder: Identity, *, for_owner: bool = True) -> list[dict[str, Any]]:
    """Each tool that the holder can call, or is barred from. Only an owner is told of bars and rules."""
    terms = Terms()
    return [
        {
            "id": tool.id,
            "tool": tool.tool,
            "service": str(tool.service),
            "letter": tool.revision.letter,
            "reason": access.reason,
            "mode": ("auto" if access.runs else "ask") if access.can_call else None,
            "always_asks": access.always_asks,
            "rules": [
                name
                for name, each in terms.rules.items()
                if for_owner and covers(each, tool) and each.is_for(holder) and each.holds_at(terms.now)
            ],
        }
        for tool in terms.tools.values()
        if (access := terms.access(holder, tool)).can_call or (access.reason and for_owner)
    ]


def _grant_as_json(grant: Grant, tool: Capability, holder: Identity, barred: bool) -> dict[str, Any]:
    state = "revoked" if grant.revocation else "active" if grant.holds_at(timezone.now()) else "expired"
    return {
        "capability": tool.id,
        "tool": tool.tool,
        "holder": holder.id,
        "holder_name": str(holder),
        "holder_role": "removed" if holder.removed_at else holder.role,
        "state": "barred" if barred else state,
        "by_hand": grant.by_hand,
        "ask": grant.ask,
        "expires_at": grant.expires_at.isoformat() if grant.expires_at else None,
        "grant": grant.envelope or None,
        "revocation": grant.revocation or None,
    }
