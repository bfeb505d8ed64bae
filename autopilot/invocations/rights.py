"""Who may see a call, and who may decide on it. None stands for an owner."""

from django.db.models import Q

from autopilot.home import node_url
from autopilot.models import Identity, Invocation, Role, WaitingFor
from autopilot.people.persons import is_first, person_id_of

_NOTHING = Q(pk__in=())


def own_calls(caller: Identity) -> Q:
    if not caller.is_person:
        return Q(requester=caller)
    agents = Identity.objects.filter(role=Role.AGENT, person=None if is_first(caller) else caller)
    return Q(requester__in=[caller.id, *agents.values_list("id", flat=True)])


def seen_by(viewer: Identity | None) -> Q:
    return Q() if viewer is None or viewer.is_owner else own_calls(viewer) | _entrusted_to(viewer)


def decided_by(person: Identity | None) -> Q:
    if person is None or person.is_owner:
        return Q()
    if not person.is_person:
        return _NOTHING
    with_own_credential = Q(revision__config__connection__per_person=True, grant__gt="")
    return _entrusted_to(person) | (own_calls(person) & with_own_credential)


def may_decide(person: Identity | None, invocation: Invocation) -> bool:
    """Whoever may is also shown the request that it sends."""
    if person is None or person.is_owner:
        return True
    return person.is_person and Invocation.objects.filter(decided_by(person), id=invocation.id).exists()


def may_answer(person: Identity, invocation: Invocation) -> bool:
    return person.is_owner or Invocation.objects.filter(_entrusted_to(person), id=invocation.id).exists()


def needs_another(person: Identity, invocation: Invocation) -> bool:
    return invocation.other_approver and person_id_of(invocation.requester) == person.id


def credential_link(invocation: Invocation) -> str | None:
    """For its requester to pass on. It opens only for that requester's person, signed in."""
    is_needed = invocation.waiting_for == WaitingFor.CREDENTIAL and not invocation.provider_id
    return f"{node_url()}/invocations/{invocation.id}/credential/" if is_needed else None


def _entrusted_to(person: Identity) -> Q:
    if person.role != Role.APPROVER:
        return _NOTHING
    return Q(capability__service__name__in=person.decides_for) if person.decides_for else Q(provider=None)
