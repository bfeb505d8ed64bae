"""Adding, changing and removing people."""

import os

from django.utils import timezone

from autopilot.access.grants import withdraw_grants, withdraw_grants_outside_audience
from autopilot.access.selection import find_service
from autopilot.crypto.cards import sign_card
from autopilot.crypto.keys import Keys
from autopilot.errors import Conflict, Invalid, within
from autopilot.invocations.admission import REQUESTER_REMOVED
from autopilot.invocations.notifications import remove_webhook, webhook
from autopilot.invocations.results import finish
from autopilot.invocations.rights import decided_by
from autopilot.models import PENDING, Identity, Invocation, Role, Setting, SignIn
from autopilot.models.invocations import InvocationQuerySet
from autopilot.models.sign_ins import PersonalKey
from autopilot.options import Settings, merged
from autopilot.people import audit
from autopilot.people.accounts import account_of, stored_account
from autopilot.people.actors import Actor
from autopilot.people.identities import check_name_is_free, seal_keys
from autopilot.people.login_links import new_login_link
from autopilot.people.node import identity_from, rotate_owner_token
from autopilot.people.persons import PERSON_OPTIONS, agents_of, find_person, is_first, people, person_as_json
from autopilot.people.tokens import hash_token, token_from
from autopilot.setup.agents import remove_agent, without_token
from autopilot.setup.plans import Action, Report


def add_person(name: str, given: Settings, *, by: Actor) -> Action:
    """Its report has the token and a sign-in link, neither of which can be shown again."""
    keys, token = Keys.generate(), token_from(os.urandom(32))

    def make() -> Report:
        check_name_is_free(name)
        person = identity_from(sign_card(keys, name), Role.MEMBER, name)
        person.sealed_keys, person.token_hash = seal_keys(keys), hash_token(token)
        _store(person, given)
        audit.record(by, "person.add", person, id=person.id, role=person.role, decides_for=person.decides_for)
        return person_as_json(person) | {"token": token, "link": new_login_link(person)}

    return Action(by, make, unapplied=without_token)


def change_person(person: Identity, given: Settings, *, by: Actor) -> Action:
    def make() -> Report:
        now = find_person(person.id)
        was_owner = now.is_owner
        _store(now, given)
        if was_owner and not now.is_owner:
            _check_an_owner_is_left()
            if is_first(now):
                raise Conflict(f"{now} is the first owner, who can be removed but not given another role.")
            # What they could only give themselves as an owner.
            agents_of(now).update(may_use_contacts=False)
            if (hook := webhook(now)) and hook.is_internal:
                remove_webhook(by=by, person=now)
        agents_of(now).update(outside_account=now.outside_account)
        withdraw_grants_outside_audience()
        approved = _approved_by(now)
        approved.exclude(id__in=approved.filter(decided_by(now))).update(approved_revision="")
        audit.record(by, "person.change", now, role=now.role, decides_for=now.decides_for)
        return person_as_json(now)

    return Action(by, make)


def replace_person_token(person: Identity, *, by: Actor) -> Action:
    token = token_from(os.urandom(32))

    def make() -> Report:
        if is_first(person):
            return person_as_json(person) | {"token": rotate_owner_token(by=by)}
        people().filter(id=find_person(person.id).id).update(token_hash=hash_token(token))
        audit.record(by, "token.rotate", person)
        return person_as_json(person) | {"token": token}

    return Action(by, make, unapplied=without_token, person_id=person.id)


def remove_person(person: Identity, *, by: Actor) -> Action:
    """Ends their sessions, token, agents, credentials and pending calls."""

    def make() -> Report:
        report = person_as_json(find_person(person.id))
        removed_at = None if is_first(person) else timezone.now()
        Identity.objects.filter(id=person.id).update(removed_at=removed_at, token_hash=None)
        _check_an_owner_is_left()
        for agent in agents_of(person):
            remove_agent(agent, by=by).make()
        for call in person.invocations.incoming().filter(state__in=PENDING):
            finish(call, REQUESTER_REMOVED)
        _approved_by(person).update(approved_revision="")
        withdraw_grants(person.grants.all(), "the holder was removed")
        if webhook(person):
            remove_webhook(by=by, person=person)
        stored_account(person).delete()
        for model in (PersonalKey, SignIn):
            model.objects.filter(person=person).delete()
        Setting.objects.filter(name__endswith=f"/{person.id}").delete()
        audit.record(by, "person.remove", person, id=person.id)
        return report

    return Action(by, make)


def _approved_by(person: Identity) -> InvocationQuerySet:
    """And not yet started. An approval ends with the right to give it."""
    return Invocation.objects.filter(state__in=PENDING, approver_id=person.id)


def _store(person: Identity, given: Settings) -> None:
    settings = merged(vars(person), given, PERSON_OPTIONS)
    person.role = settings.get("role", Role.MEMBER.value)
    if given.get("decides_for") and person.role != Role.APPROVER:
        raise Invalid("decides-for goes with the role approver.")
    with within("decides_for"):
        for name in set(given.get("decides_for") or ()) - set(person.decides_for):
            find_service(name)
    person.decides_for = sorted(set(settings.get("decides_for", ()))) if person.role == Role.APPROVER else []
    person.outside_account = not person.is_owner
    person.save()
    account_of(person)


def _check_an_owner_is_left() -> None:
    if not people().filter(role=Role.OWNER).exists():
        raise Conflict("This is the last owner. Make someone else an owner first.", code="last_owner")
