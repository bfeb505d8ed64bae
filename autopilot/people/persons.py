"""The people of a node: its owners, approvers and members.

The first owner's identity is the node's own. So it stays when that person is removed, without a token.
"""

from typing import Any

from django.db.models import QuerySet

from autopilot.errors import Forbidden, NotFound
from autopilot.lookup import by_id_prefix, by_name
from autopilot.models import Identity, Role
from autopilot.models.identities import PERSON_ROLES
from autopilot.options import Option, widened
from autopilot.people.actors import Actor
from autopilot.people.identities import identities
from autopilot.people.node import node_keys
from autopilot.text import shorten, suggestion

PERSON_OPTIONS = (
    Option(
        "role",
        "text",
        "Role",
        "An owner does everything. An approver decides on calls. A member sees only their own.",
        choices=[each.value for each in PERSON_ROLES],
    ),
    Option(
        "decides_for",
        "texts",
        "Decides for these services",
        "For an approver. Empty: all.",
        metavar="SERVICE",
        loosens=widened,
    ),
)


def people() -> QuerySet[Identity]:
    return identities(*PERSON_ROLES).exclude(token_hash=None)


def holders() -> QuerySet[Identity]:
    """Those to whom a grant or a rule can be addressed by name."""
    return identities().exclude(role__in=(Role.OWNER, Role.STRANGER))


def is_team() -> bool:
    """Until it is, nothing about people shows."""
    return people().exclude(id=node_keys().id).exists()


def is_first(person: Identity) -> bool:
    return person.id == node_keys().id


def first_owner() -> Identity:
    """Of those who are left. The command line acts as this person."""
    owners = people().filter(role=Role.OWNER)
    return owners.filter(id=node_keys().id).first() or owners.earliest("created_at")


def find_person(name: str) -> Identity:
    if found := by_name(people(), name) or by_id_prefix(people(), name, "person"):
        return found
    raise NotFound(f"There is no person {shorten(name, 64)}.{suggestion(name, map(str, people()))}")


def person_acting(by: Actor) -> Identity:
    if by.identity and not by.identity.is_person:
        raise Forbidden("Only a person can do this, and no agent.")
    return by.identity or first_owner()


def person_id_of(requester: Identity) -> str | None:
    """None for another node."""
    if requester.role == Role.AGENT:
        return requester.person_id or node_keys().id
    return requester.id if requester.is_person else None


def agents_of(person: Identity) -> QuerySet[Identity]:
    return identities(Role.AGENT).filter(person=None if is_first(person) else person)


def belonging_to(person: Identity) -> dict[str, Any]:
    """The fields that make an agent theirs."""
    return {"person_id": None if is_first(person) else person.id, "outside_account": not person.is_owner}


def setting_of(person: Identity, name: str) -> str:
    """The name of a `Setting` that each person has."""
    return name if is_first(person) else f"{name}/{person.id}"


def person_as_json(person: Identity) -> dict[str, Any]:
    return {
        "id": person.id,
        "name": person.name,
        "role": person.role,
        "decides_for": person.decides_for or None,
        "agents": [each.name for each in agents_of(person)],
        "created_at": person.created_at.isoformat(),
    }
