"""The per-person services that a person may use, and so may give a credential for."""

from django.db.models import Q

from autopilot.access.grants import open_to
from autopilot.errors import NotFound
from autopilot.models import Capability, Identity
from autopilot.people.persons import agents_of
from autopilot.services.own_credentials import OwnCredential, credentials_among
from autopilot.text import shorten


def credentials_of(person: Identity) -> list[OwnCredential]:
    usable = Q(id__in=open_to(person).values("id"))
    for agent in () if person.is_owner else agents_of(person).filter(grants__by_hand=True).distinct():
        usable |= Q(id__in=open_to(agent).values("id"))
    return credentials_among(Capability.objects.shared().filter(usable), person)


def find_credential(service: str, person: Identity) -> OwnCredential:
    for each in credentials_of(person):
        if each.service.name == service:
            return each
    raise NotFound(f"No service {shorten(service, 64)} that is open to you takes a credential of your own.")
