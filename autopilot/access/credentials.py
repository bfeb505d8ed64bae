"""The per-person services that a person may use, and so may give a credential for."""

from autopilot.access.grants import usable_by
from autopilot.errors import NotFound
from autopilot.models import Identity
from autopilot.services.own_credentials import OwnCredential, credentials_among
from autopilot.text import shorten


def credentials_of(person: Identity) -> list[OwnCredential]:
    return credentials_among(usable_by(person), person)


def find_credential(service: str, person: Identity) -> OwnCredential:
    for each in credentials_of(person):
        if each.service.name == service:
            return each
    raise NotFound(f"No service {shorten(service, 64)} that is open to you takes a credential of your own.")
