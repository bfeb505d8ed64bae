"""Decision links: whoever holds one can run or decline one request, without signing in."""

import secrets
import time
from typing import Any

from autopilot.errors import Invalid, NotFound
from autopilot.home import node_url
from autopilot.invocations import decisions
from autopilot.invocations.reading import find_invocation
from autopilot.models import Invocation, WaitingFor
from autopilot.models.capabilities import LETTERS
from autopilot.node_settings import get_setting, put_setting
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.tokens import hash_token
from autopilot.store import write

LINK_MINUTES = 15
WARNING = (
    "Whoever can read that chat, an agent included, can then see those requests' inputs and run or decline "
    "them, without signing in."
)
_LETTER, _LINKS = "decision_links_up_to", "decision_links"
_HOLDER = Actor("whoever held its link", "decision link", is_owner=True)


def links_up_to() -> str | None:
    """The tightest letter whose requests get a link. None is off."""
    letter: str | None = get_setting(_LETTER)
    return letter


def set_links(up_to: str | None, *, by: Actor) -> None:
    """Ends the links that are out."""
    by.check_owner()
    if up_to is not None and up_to not in LETTERS:
        raise Invalid("Decision links go up to the letter r, w or x.")
    with write():
        if up_to != links_up_to():
            put_setting(_LETTER, up_to)
            put_setting(_LINKS, None)
            audit.record(by, "notify.links", "decision links", up_to=up_to or "off")


def new_link(invocation: Invocation) -> str | None:
    """None unless the owner allows one. Only its hash is stored. Call inside `write()`."""
    up_to, revision = links_up_to(), invocation.revision
    if up_to is None or revision is None or invocation.waiting_for != WaitingFor.PROVIDER:
        return None
    if LETTERS.index(revision.letter if revision.letter_is_certain else "x") > LETTERS.index(up_to):
        return None
    token = secrets.token_urlsafe(32)
    link = {"version": 1, "invocation": invocation.id, "revision": revision.id, "at": time.time()}
    put_setting(_LINKS, _live_links() | {hash_token(token): link})
    return f"{node_url()}/decide/{token}/"


def request_of(token: str) -> Invocation:
    """Changes nothing, so a chat's preview cannot spend the link."""
    if link := _live_links().get(hash_token(token)):
        invocation = find_invocation(link["invocation"])
        if (invocation.waiting_for, invocation.revision_id) == (WaitingFor.PROVIDER, link["revision"]):
            return invocation
    raise NotFound(
        f"This link has been used, is over {LINK_MINUTES} minutes old, or its request has changed or ended.",
        code="dead_link",
    )


def decide(token: str, *, run: bool, reason: str = "") -> Invocation:
    request_of(token)  # A guess must not cost the node its write lock.
    with write():
        invocation = request_of(token)
        assert invocation.revision is not None
        others = {
            digest: link for digest, link in _live_links().items() if link["invocation"] != invocation.id
        }
        put_setting(_LINKS, others or None)
        if run:
            return decisions.approve(invocation, by=_HOLDER, revision=invocation.revision.number)
        return decisions.decline(invocation, reason, by=_HOLDER)


def _live_links() -> dict[str, Any]:
    # Either way, so that one made while the clock was ahead does not live until that time.
    links = get_setting(_LINKS, {})
    return {
        digest: link for digest, link in links.items() if abs(time.time() - link["at"]) < 60 * LINK_MINUTES
    }
