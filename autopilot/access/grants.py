"""Grants: the signed permission behind every run, from an audience or given by hand."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from autopilot.crypto import envelopes
from autopilot.errors import Invalid
from autopilot.models import Audience, Capability, Grant, Identity, Role
from autopilot.models.capabilities import CapabilityQuerySet
from autopilot.models.ids import new_id
from autopilot.people import audit
from autopilot.people.node import node_keys
from autopilot.queries import compiled
from autopilot.store import write
from autopilot.terms_version import terms_changed

AUDIENCE_GRANT_LIFETIME = timedelta(days=30)
MAX_GRANT_DAYS = 3650

_ACCOUNT = (Role.OWNER, Role.AGENT, Role.DEVICE)
_MEMBERS: dict[str, tuple[Role, ...]] = {
    Audience.GRANTS: (Role.OWNER,),
    Audience.ACCOUNT: _ACCOUNT,
    Audience.CONTACTS: (*_ACCOUNT, Role.CONTACT),
    Audience.ANYONE: tuple(Role),
}
_grant_of = compiled(lambda capability, holder: Grant.objects.filter(capability=capability, holder=holder))


def authorize(capability: Capability, requester: Identity) -> Grant | None:
    """The grant that lets `requester` call now, signed here on a first use. Call inside `write()`."""
    now = timezone.now()
    grant: Grant | None = next(iter(_grant_of(capability.id, requester.id)), None)
    in_audience = requester.role in _MEMBERS[capability.audience]
    if grant and grant.holds_at(now):
        if grant.by_hand or in_audience:
            return grant
        _revoke(grant, "the holder left the audience")
    if not in_audience or (grant and grant.barred):
        return None
    # `ask` stays as it was, so that a hold to Ask does not lapse with the grant that brought it.
    grant = grant or Grant(capability=capability, holder=requester)
    _issue(grant, by_hand=False, expires_at=now + AUDIENCE_GRANT_LIFETIME)
    return grant


def open_to(requester: Identity) -> CapabilityQuerySet:
    """The capabilities for which `authorize` would find or sign a grant."""
    standing = Grant.objects.filter(holder=requester)
    given = standing.filter(
        Q(expires_at=None) | Q(expires_at__gt=timezone.now()), by_hand=True, revocation=""
    )
    audiences = [audience for audience, roles in _MEMBERS.items() if requester.role in roles]
    return (
        Capability.objects.shared()
        .filter(Q(audience__in=audiences) | Q(id__in=given.values("capability")))
        .exclude(id__in=standing.filter(barred=True).values("capability"))
    )


def give_grants(
    capabilities: Sequence[Capability],
    holder: Identity,
    *,
    by: str,
    ask: bool = False,
    days: int | None = None,
) -> list[Grant]:
    """Grants that outlive a narrowing of the audience. They last until revoked, or for `days`."""
    if days is not None and not 1 <= days <= MAX_GRANT_DAYS:
        raise Invalid(f"A grant lasts from 1 to {MAX_GRANT_DAYS} days, or until it is revoked.")
    expires_at = timezone.now() + timedelta(days=days) if days else None
    with write():
        grants = _standings(capabilities, holder)
        for grant in grants:
            grant.ask = ask
            _issue(grant, by_hand=True, expires_at=expires_at)
        audit.record(by, "grant.give", holder, tools=_tools(capabilities), ask=ask, days=days)
        terms_changed()
    return grants


def revoke_grants(capabilities: Sequence[Capability], holder: Identity, *, by: str) -> list[Grant]:
    """Bars `holder` until a grant is given by hand again, whatever the audience."""
    with write():
        grants = _standings(capabilities, holder)
        for grant in grants:
            grant.barred = True
            _revoke(grant, "revoked by the provider")
        audit.record(by, "grant.revoke", holder, tools=_tools(capabilities))
        terms_changed()
    return grants


def withdraw_grants(grants: QuerySet[Grant], reason: str) -> None:
    """Revoke without barring. Call inside `write()`."""
    for grant in grants.filter(revocation=""):
        _revoke(grant, reason)


def withdraw_grants_outside_audience() -> None:
    """After an audience narrowed, or an identity lost its role. Call inside `write()`."""
    for audience, roles in _MEMBERS.items():
        outside = Grant.objects.filter(by_hand=False, capability__audience=audience)
        withdraw_grants(outside.exclude(holder__role__in=roles), "the holder left the audience")


def grants_on(capabilities: Sequence[Capability]) -> list[Grant]:
    ids = {capability.id for capability in capabilities}
    of_services = Grant.objects.filter(capability__service__in={each.service_id for each in capabilities})
    grants = of_services.select_related("capability", "holder").order_by("capability__tool", "holder__name")
    return [grant for grant in grants if grant.capability_id in ids]


def grant_as_json(grant: Grant) -> dict[str, Any]:
    return {
        "capability": grant.capability_id,
        "tool": grant.capability.tool,
        "holder": grant.holder_id,
        "holder_name": str(grant.holder),
        "state": grant_state(grant),
        "by_hand": grant.by_hand,
        "ask": grant.ask,
        "expires_at": grant.expires_at.isoformat() if grant.expires_at else None,
        "grant": grant.envelope or None,
        "revocation": grant.revocation or None,
    }


def grant_state(grant: Grant) -> str:
    if grant.revocation:
        return "barred" if grant.barred else "revoked"
    return "active" if grant.holds_at(timezone.now()) else "expired"


def _standings(capabilities: Sequence[Capability], holder: Identity) -> list[Grant]:
    known = {grant.capability_id: grant for grant in Grant.objects.filter(holder=holder)}
    grants = [known.get(capability.id) or Grant() for capability in capabilities]
    for grant, capability in zip(grants, capabilities, strict=True):
        grant.capability, grant.holder = capability, holder
    return grants


def _issue(grant: Grant, *, by_hand: bool, expires_at: datetime | None) -> None:
    claims = {
        "id": new_id(),
        "sub": grant.holder_id,
        "capability": grant.capability_id,
        "action": "capability:invoke",
        "exp": int(expires_at.timestamp()) if expires_at else None,
    }
    grant.envelope = envelopes.sign(node_keys(), "grant", claims)
    grant.by_hand, grant.granted_at, grant.expires_at = by_hand, timezone.now(), expires_at
    grant.revocation, grant.barred = "", False
    grant.save()


def _revoke(grant: Grant, reason: str) -> None:
    claims = {
        "sub": grant.holder_id,
        "capability": grant.capability_id,
        "grant": envelopes.digest(grant.envelope) if grant.envelope else None,
        "reason": reason,
    }
    grant.revocation = envelopes.sign(node_keys(), "revocation", claims)
    grant.save()


def _tools(capabilities: Sequence[Capability]) -> list[str]:
    return [capability.tool for capability in capabilities]
