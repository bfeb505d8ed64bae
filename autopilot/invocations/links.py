"""Decision links: whoever holds one can run or decline one request, as the person it was sent to."""

import secrets
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from autopilot.errors import Invalid, NotFound
from autopilot.home import node_url
from autopilot.invocations import decisions
from autopilot.invocations.reading import find_invocation
from autopilot.invocations.rights import may_decide, needs_another
from autopilot.models import Identity, Invocation, WaitingFor
from autopilot.models.capabilities import LETTERS
from autopilot.node_settings import get_setting, put_setting
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.persons import first_owner, is_team, people, setting_of
from autopilot.people.tokens import hash_token
from autopilot.store import write

LINK_MINUTES = 15
WARNING = (
    "Whoever can read that chat, an agent included, can then see those requests' inputs and run or decline "
    "them, without signing in."
)
_LETTER, _LINKS = "decision_links_up_to", "decision_links"


def links_up_to(person: Identity | None = None) -> str | None:
    """The tightest letter whose requests get a link. None is off."""
    letter: str | None = get_setting(setting_of(person or first_owner(), _LETTER))
    return letter


def set_links(up_to: str | None, person: Identity, *, by: Actor) -> None:
    """Ends that person's links that are out."""
    by.check_is(person.id)
    if up_to is not None and up_to not in LETTERS:
        raise Invalid("Decision links go up to the letter r, w or x.")
    with write():
        if up_to != links_up_to(person):
            put_setting(setting_of(person, _LETTER), up_to)
            _keep_links(lambda link: link["person"] != person.id)
            audit.record(by, "notify.links", "decision links", up_to=up_to or "off", **whose(person))


def whose(person: Identity) -> dict[str, str]:
    """For the audit trail."""
    return {"person": person.name} if is_team() else {}


def new_link(invocation: Invocation, person: Identity) -> str | None:
    """None unless that person wants one. Only its hash is stored. Call inside `write()`."""
    up_to, revision = links_up_to(person), invocation.revision
    if up_to is None or revision is None or invocation.waiting_for != WaitingFor.PROVIDER:
        return None
    if LETTERS.index(revision.letter if revision.letter_is_certain else "x") > LETTERS.index(up_to):
        return None
    token = secrets.token_urlsafe(32)
    link = {"invocation": invocation.id, "revision": revision.id, "person": person.id, "at": time.time()}
    put_setting(_LINKS, _live_links() | {hash_token(token): {"version": 1, **link}})
    return f"{node_url()}/decide/{token}/"


def request_of(token: str) -> tuple[Invocation, Identity]:
    """With the person whose rights it has. Changes nothing, so a chat's preview cannot spend the link."""
    link = _live_links().get(hash_token(token))
    if link and (person := people().filter(id=link["person"]).first()):
        invocation = find_invocation(link["invocation"])
        is_as_sent = (invocation.waiting_for, invocation.revision_id) == (
            WaitingFor.PROVIDER,
            link["revision"],
        )
        if is_as_sent and may_decide(person, invocation) and not needs_another(person, invocation):
            return invocation, person
    raise NotFound(
        f"This link has been used, is over {LINK_MINUTES} minutes old, or its request has changed or ended.",
        code="dead_link",
    )


def decide(token: str, *, run: bool, reason: str = "") -> Invocation:
    request_of(token)  # A guess must not cost the node its write lock.
    with write():
        invocation, person = request_of(token)
        assert invocation.revision is not None
        _keep_links(lambda link: link["invocation"] != invocation.id)
        by = Actor.of(person, "decision link")
        by = by if is_team() else replace(by, name="whoever held its link")
        if run:
            return decisions.approve(invocation, by=by, revision=invocation.revision.number)
        return decisions.decline(invocation, reason, by=by)


def _keep_links(is_kept: Callable[[Any], bool]) -> None:
    put_setting(_LINKS, {digest: link for digest, link in _live_links().items() if is_kept(link)} or None)


def _live_links() -> dict[str, Any]:
    # Either way, so that one made while the clock was ahead does not live until that time.
    links = get_setting(_LINKS, {})
    return {
        digest: link for digest, link in links.items() if abs(time.time() - link["at"]) < 60 * LINK_MINUTES
    }
