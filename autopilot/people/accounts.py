"""Each person's Django user, which holds their password and their sessions."""

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db.models import QuerySet

from autopilot.models import Identity
from autopilot.people.node import node_keys
from autopilot.people.persons import is_first, people

_FIRST = "owner"


def stored_account(person: Identity) -> QuerySet[User]:
    return User.objects.filter(username=_username(person))


def account_of(person: Identity) -> User:
    """Made on first use, without a password. Call inside `write()`, and after a change of role."""
    rights = {"is_staff": person.is_owner, "is_superuser": person.is_owner}
    first_use = rights | {"password": make_password(None)}
    return User.objects.update_or_create(rights, first_use, username=_username(person))[0]


def person_with(username: str) -> Identity | None:
    return people().filter(id=node_keys().id if username == _FIRST else username).first()


def _username(person: Identity) -> str:
    return _FIRST if is_first(person) else person.id
