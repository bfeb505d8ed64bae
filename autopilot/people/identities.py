"""Finding and naming identities, and the keys that this node holds for its own."""

from functools import lru_cache
from typing import Any

from django.db.models import QuerySet

from autopilot.crypto.keys import Keys
from autopilot.crypto.sealing import Payload, seal, unseal
from autopilot.errors import Conflict, Invalid, NotFound
from autopilot.lookup import by_id_prefix, by_name, check_name
from autopilot.models import Identity, Role
from autopilot.options import Option, never, when_set
from autopilot.people.node import node_keys
from autopilot.text import shorten, suggestion

NODE_ROLES = (Role.CONTACT, Role.DEVICE)
NODE_OPTIONS = (
    Option("name", "text", "Name", "By default what it calls itself.", loosens=never),
    Option("url", "text", "Address", "Where it is, if not where its card says.", loosens=never),
    Option(
        "allow_private_network",
        "flag",
        "Allow it on my own network",
        "Also allows plain http there.",
        loosens=when_set,
    ),
)


def identities(*roles: Role) -> QuerySet[Identity]:
    """Those with one of the roles, or with any."""
    return Identity.objects.filter(removed_at=None, role__in=roles or list(Role)).order_by("name")


def find_identity(name: str, *roles: Role) -> Identity:
    """By name, id or unique id prefix. A stranger has no name that counts."""
    candidates = identities(*roles)
    known = candidates.exclude(role=Role.STRANGER)
    named = by_name(known, name)
    by_id = by_id_prefix(candidates, name, "identity")
    # A contact may have named itself, and with another's id.
    if named and by_id and named != by_id and name != by_id.id:
        raise Invalid(
            f"{name} is the name of {named.id} and the start of {by_id.id}. Give the whole id.",
            code="ambiguous",
        )
    if found := by_id or named:
        return found
    noun = " or ".join(roles) or "agent, contact, device or requester"
    nearest = suggestion(name, known.values_list("name", flat=True))
    raise NotFound(f"There is no {noun} {shorten(name, 64)}.{nearest}")


def name_of(identity: Identity) -> str:
    """For lists of past calls, where another may have the name by now."""
    return f"{identity.name} (removed)" if identity.removed_at or identity.was_removed else str(identity)


def check_name_is_free(name: str, *, for_id: str = "") -> None:
    """Call inside `write()`. People, agents, contacts and devices share one set of names."""
    check_name(name)
    if other := identities().exclude(role=Role.STRANGER).exclude(id=for_id).filter(name__iexact=name).first():
        raise Conflict(f"The name {name} is taken by the {other.role} {other.id[:8]}.", code="name_taken")


def seal_keys(keys: Keys) -> bytes:
    return seal(Payload(keys.dump()), [node_keys().public], f"keys/{keys.id}")


def keys_of(identity: Identity) -> Keys:
    """The private keys of a person or of an agent."""
    sealed = bytes(identity.sealed_keys)
    return node_keys() if identity.id == node_keys().id else _unseal_keys(identity.id, sealed)


@lru_cache(maxsize=256)
def _unseal_keys(identity_id: str, sealed: bytes) -> Keys:
    return Keys.load(unseal(sealed, node_keys(), f"keys/{identity_id}").data)


def node_as_json(node: Identity) -> dict[str, Any]:
    return {
        "id": node.id,
        "name": node.name,
        "role": node.role,
        "url": node.url or None,
        "allow_private_network": node.allow_private_network,
    }
