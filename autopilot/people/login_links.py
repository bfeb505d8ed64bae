"""One-time links that sign a person in to the console."""

import secrets
import time

from autopilot.home import node_url
from autopilot.models import Identity
from autopilot.node_settings import get_setting, put_setting
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.persons import first_owner, people, setting_of
from autopilot.people.tokens import hash_token
from autopilot.store import write

LINK_MINUTES = 15
_SETTING = "sign_in_links"


def new_login_link(person: Identity | None = None) -> str:
    """Good for one sign-in within `LINK_MINUTES`, by default as the owner. Only its hash is stored."""
    token = secrets.token_urlsafe(32)
    with write():
        person = person or first_owner()
        link = {hash_token(token): time.time() + 60 * LINK_MINUTES}
        put_setting(setting_of(person, _SETTING), _live_links(person) | link)
    return f"{node_url()}/sign-in/{token}/"


def give_login_link(person: Identity, *, by: Actor) -> str:
    with write():
        by.now().check_owner()
        audit.record(by, "person.link", person)
        return new_login_link(person)


def holder_of(token: str) -> Identity | None:
    """None unless the link is live."""
    return next((each for each in people() if hash_token(token) in _live_links(each)), None)


def spend(token: str) -> Identity | None:
    """Its person, for the first to present a live link."""
    if not holder_of(token):  # A guess must not cost the node its write lock.
        return None
    with write():
        if person := holder_of(token):
            links = _live_links(person)
            links.pop(hash_token(token), None)
            put_setting(setting_of(person, _SETTING), links or None)
    return person


def _live_links(person: Identity) -> dict[str, float]:
    links = get_setting(setting_of(person, _SETTING), {})
    return {digest: expiry for digest, expiry in links.items() if expiry > time.time()}
