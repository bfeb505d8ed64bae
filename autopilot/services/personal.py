"""Whose credential a call to a per-person service uses.

A backend is handed only a revision, so the person travels beside it. Outside a call there is none, and the
service's own credential is used: that is how an owner lists an MCP server's tools.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from autopilot.crypto.sealing import Payload, seal, unseal
from autopilot.errors import NotReady
from autopilot.models import Capability, Identity, Revision
from autopilot.models.sign_ins import PersonalKey
from autopilot.net import origin_of
from autopilot.people.node import node_keys
from autopilot.people.persons import person_id_of
from autopilot.services.endpoint import Endpoint
from autopilot.services.upgrades import is_built_in

NO_CREDENTIAL = "This service takes each person's own credential, and this call's person has not added one."
SHARED_PART = 32  # Of a sign-in's id. A person's id takes the place of the rest.


@dataclass(frozen=True)
class Caller:
    person_id: str | None  # None for another node.
    service_id: int | None


_caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


def is_per_person(revision: Revision) -> bool:
    return is_built_in(revision.kind) and bool((revision.config.get("connection") or {}).get("per_person"))


@contextmanager
def calling_as(requester: Identity, tool: Capability) -> Iterator[None]:
    outside = _caller.set(Caller(person_id_of(requester), tool.service_id))
    try:
        yield
    finally:
        _caller.reset(outside)


def caller_of(endpoint: Endpoint | None) -> Caller | None:
    """None unless this is a call to a per-person service."""
    return _caller.get() if endpoint and endpoint.connection.per_person else None


def as_used(endpoint: Endpoint) -> Endpoint:
    caller = caller_of(endpoint)
    return for_person(endpoint, caller.person_id or "") if caller else endpoint


def for_person(endpoint: Endpoint, person_id: str) -> Endpoint:
    """With that person's sign-in, and without the service's own secret."""
    connection, oauth = endpoint.connection, endpoint.oauth
    return replace(
        endpoint,
        connection=replace(connection, auth=replace(connection.auth, secret_env="")),
        oauth=oauth and replace(oauth, sign_in=oauth.sign_in[:SHARED_PART] + person_id),
    )


def stored_key(caller: Caller, endpoint: Endpoint) -> PersonalKey | None:
    own = PersonalKey.objects.filter(person=caller.person_id or "", service=caller.service_id or 0)
    return own.filter(origin=origin_of(endpoint.connection.server)).first()


def key_of(caller: Caller, endpoint: Endpoint) -> str:
    if (key := stored_key(caller, endpoint)) is None:
        raise NotReady(NO_CREDENTIAL)
    return unseal(key.sealed, node_keys(), _context(key)).data.decode()


def seal_key(key: PersonalKey, secret: str) -> bytes:
    return seal(Payload(secret.encode()), [node_keys().public], _context(key))


def _context(key: PersonalKey) -> str:
    return f"personal key/1/{key.person_id}/{key.service_id}/{key.origin}"
