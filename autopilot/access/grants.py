"""Grants: the signed permission behind every run, from an audience or given by hand."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from autopilot.access.ceilings import is_under_ceiling, under_ceiling
from autopilot.crypto import envelopes
from autopilot.models import Audience, Capability, Grant, Identity, Role
from autopilot.models.capabilities import Bar, CapabilityQuerySet
from autopilot.models.ids import new_id
from autopilot.people.node import node_keys
from autopilot.queries import compiled

AUDIENCE_GRANT_LIFETIME = timedelta(days=30)

_ACCOUNT = (Role.OWNER, Role.AGENT, Role.DEVICE)
AUDIENCE_ROLES: dict[str, tuple[Role, ...]] = {
    Audience.GRANTS: (Role.OWNER,),
    Audience.ACCOUNT: _ACCOUNT,
    Audience.MEMBERS: (*_ACCOUNT, Role.MEMBER),
    Audience.CONTACTS: (*_ACCOUNT, Role.CONTACT),
    Audience.ANYONE: tuple(Role),
}
_grant_of = compiled(lambda capability, holder: Grant.objects.filter(capability=capability, holder=holder))


def authorize(capability: Capability, requester: Identity) -> Grant | None:
    """The grant that lets `requester` call now, signed here on a first use. Call inside `write()`."""
    if not is_under_ceiling(capability, requester):
        return None
    of_person = _grant_of(capability.id, requester.person_id) if requester.person_id else []
    given = any(each.by_hand and each.holds_at(timezone.now()) for each in of_person)
    grant = _own_grant(capability, requester, admitted=given or in_audience(capability, requester))
    if grant:
        grant.ask |= any(each.ask for each in of_person)  # Not stored: it is the person's.
    return grant


def _own_grant(capability: Capability, requester: Identity, *, admitted: bool) -> Grant | None:
    now = timezone.now()
    grant: Grant | None = next(iter(_grant_of(capability.id, requester.id)), None)
    if grant and grant.holds_at(now):
        # A person's grant may have run out, and left their bar on the whole service.
        if grant.by_hand or (admitted and not (requester.person_id and is_barred(capability, requester))):
            return grant
        revoke(grant, "the holder left the audience")
    if not admitted or is_barred(capability, requester):
        return None
    # `ask` stays as it was, so that a hold to Ask does not lapse with the grant that brought it.
    grant = grant or Grant(capability=capability, holder=requester)
    issue(grant, by_hand=False, expires_at=now + AUDIENCE_GRANT_LIFETIME)
    return grant


def in_audience(capability: Capability, requester: Identity) -> bool:
    return requester.audience_role in AUDIENCE_ROLES[capability.audience]


def is_barred(capability: Capability, requester: Identity) -> bool:
    barred = Capability.objects.filter(_barring(requester), id=capability.id)
    return not is_under_ceiling(capability, requester) or barred.exists()


def open_to(requester: Identity) -> CapabilityQuerySet:
    """The capabilities for which `authorize` would find or sign a grant."""
    admitted = Q(
        audience__in=[key for key, roles in AUDIENCE_ROLES.items() if requester.audience_role in roles]
    )
    if requester.person_id:
        admitted |= _given_to(requester.person_id)
    return Capability.objects.shared().filter(
        (admitted & ~_barring(requester)) | _given_to(requester.id), under_ceiling(requester)
    )


def usable_by(person: Identity) -> CapabilityQuerySet:
    """Those that are open to the person, or were granted to an agent of theirs."""
    usable = Q(id__in=open_to(person).values("id"))
    for agent in () if person.is_owner else person.agents.filter(grants__by_hand=True).distinct():
        usable |= _given_to(agent.id)
    return Capability.objects.shared().filter(usable)


def withdraw_grants(grants: QuerySet[Grant], reason: str) -> None:
    """Revoke without barring. Call inside `write()`."""
    for grant in grants.filter(revocation=""):
        revoke(grant, reason)


def withdraw_grants_outside_audience() -> None:
    """After an audience narrowed, or an identity lost its role. Call inside `write()`."""
    for audience, roles in AUDIENCE_ROLES.items():
        outside = Grant.objects.filter(by_hand=False, capability__audience=audience)
        inside = Q(holder__role__in=roles, holder__outside_account=False)
        if Role.MEMBER in roles:
            inside |= Q(holder__outside_account=True)
        withdraw_grants(outside.exclude(inside), "the holder left the audience")


def issue(grant: Grant, *, by_hand: bool, expires_at: datetime | None) -> None:
    claims = {
        "id": new_id(),
        "sub": grant.holder_id,
        "capability": grant.capability_id,
        "action": "capability:invoke",
        "exp": int(expires_at.timestamp()) if expires_at else None,
    }
    grant.envelope = envelopes.sign(node_keys(), "grant", claims)
    grant.by_hand, grant.granted_at, grant.expires_at = by_hand, timezone.now(), expires_at
    grant.revocation = ""
    grant.save()


def revoke(grant: Grant, reason: str) -> None:
    claims = {
        "sub": grant.holder_id,
        "capability": grant.capability_id,
        "grant": envelopes.digest(grant.envelope) if grant.envelope else None,
        "reason": reason,
    }
    grant.revocation = envelopes.sign(node_keys(), "revocation", claims)
    grant.save()


def _given_to(holder_id: str) -> Q:
    unexpired = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    given = Grant.objects.filter(unexpired, holder=holder_id, by_hand=True, revocation="")
    return Q(id__in=given.values("capability"))


def _barring(requester: Identity) -> Q:
    covers = Q(operation="") | Q(operation=OuterRef("operation"))
    bars = Bar.objects.filter(covers, service=OuterRef("service__name"))
    own = Q(Exists(bars.filter(holder=requester)))
    if not requester.person_id:
        return own
    return own | (Q(Exists(bars.filter(holder=requester.person_id))) & ~_given_to(requester.person_id))
