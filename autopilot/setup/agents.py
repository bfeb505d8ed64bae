"""Adding, changing and removing agents."""

import os

from django.utils import timezone

from autopilot.access.grants import withdraw_grants
from autopilot.access.selection import find_service
from autopilot.crypto.cards import sign_card
from autopilot.crypto.keys import Keys
from autopilot.errors import Forbidden, TooMany, within
from autopilot.models import Identity, Role
from autopilot.options import Settings, merged
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.agents import AGENT_OPTIONS, agent_as_json, credentials_as_json
from autopilot.people.consents import sign_out
from autopilot.people.identities import check_name_is_free, find_identity, seal_keys
from autopilot.people.node import identity_from
from autopilot.people.persons import agents_of, belonging_to, find_person, person_acting, person_id_of
from autopilot.people.tokens import hash_token, token_from
from autopilot.setup.plans import Action, Report

MAX_OWN_AGENTS = 50  # Each has limits of its own, which would otherwise limit nothing.


def add_agent(name: str, given: Settings, *, by: Actor) -> Action:
    """Its report has the token, which cannot be shown again."""
    keys, token, wanted = Keys.generate(), token_from(os.urandom(32)), person_named(given, by)

    def make() -> Report:
        check_name_is_free(name)
        person = find_person(wanted.id)
        if not by.is_owner and agents_of(person).count() >= MAX_OWN_AGENTS:
            raise TooMany(f"You can have up to {MAX_OWN_AGENTS} agents. Remove one first.")
        agent = identity_from(sign_card(keys, name), Role.AGENT, name)
        agent.sealed_keys, agent.token_hash = seal_keys(keys), hash_token(token)
        vars(agent).update(belonging_to(person))
        settings = _store(agent, given, by)
        audit.record(by, "agent.add", agent, id=agent.id, person=agent.person and person.name, **settings)
        return credentials_as_json(agent, token)

    return Action(by, make, unapplied=without_token, person_id=wanted.id)


def person_named(given: Settings, by: Actor) -> Identity:
    """By default the actor. Only an owner can learn who else there is."""
    acting, name = person_acting(by), given.get("person") or ""
    if name.lower() in ("", acting.name.lower(), acting.id):
        return acting
    by.check_owner()
    return find_person(name)


def change_agent(agent: Identity, given: Settings, *, by: Actor) -> Action:
    def make() -> Report:
        now = find_identity(agent.id, Role.AGENT)
        audit.record(by, "agent.change", now, **_store(now, given, by))
        return agent_as_json(now)

    return Action(by, make, person_id=person_id_of(agent))


def replace_agent_token(agent: Identity, *, by: Actor) -> Action:
    """The old token stops working, and so does a client's sign-in. Grants and pending calls stay."""
    token = token_from(os.urandom(32))

    def make() -> Report:
        Identity.objects.filter(id=agent.id, removed_at=None).update(token_hash=hash_token(token))
        sign_out(agent, "the token was replaced", by=by)
        audit.record(by, "token.rotate", agent)
        return credentials_as_json(agent, token)

    return Action(by, make, unapplied=without_token, person_id=person_id_of(agent))


def remove_agent(agent: Identity, *, by: Actor) -> Action:
    """Ends its token, its grants and its pending calls."""

    def make() -> Report:
        Identity.objects.filter(id=agent.id).update(removed_at=timezone.now(), token_hash=None)
        sign_out(agent, "the agent was removed", by=by)
        withdraw_grants(agent.grants.all(), "the holder was removed")
        audit.record(by, "agent.remove", agent, id=agent.id)
        return agent_as_json(agent)

    return Action(by, make, person_id=person_id_of(agent))


def _store(agent: Identity, given: Settings, by: Actor) -> Settings:
    """Returns the rights that it now has, for the audit trail."""
    by = by.now()
    if given.get("may_use_contacts") and not by.is_owner:
        raise Forbidden("Only an owner can let an agent use other nodes' tools.")
    with within("services"):
        for name in sorted(set(given.get("services") or ()) - set(agent.services)):
            find_service(name, None if by.is_owner else by.identity)
    defaults = {each.name: getattr(Identity(), each.name) for each in AGENT_OPTIONS}
    vars(agent).update(defaults | merged(vars(agent), given, AGENT_OPTIONS))
    agent.may_use_contacts &= given.get("may_use_contacts") is not False
    agent.save()
    return {name: getattr(agent, name) for name in ("tool_list", "may_use_contacts", "services", "up_to")}


def without_token(report: Report) -> Report:
    return {"name": report["name"]}
