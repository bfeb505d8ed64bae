"""One-time sign-in links. Whoever can make one can read BNW_HOME, and so is the owner already."""

import secrets
import time

from autopilot.home import node_url
from autopilot.node_settings import get_setting, put_setting
from autopilot.people.tokens import hash_token
from autopilot.store import write

LINK_MINUTES = 15
_SETTING = "sign_in_links"


def new_login_link() -> str:
    """Good for one sign-in within `LINK_MINUTES`. Only its hash is stored."""
    token = secrets.token_urlsafe(32)
    with write():
        put_setting(_SETTING, _live_links() | {hash_token(token): time.time() + 60 * LINK_MINUTES})
    return f"{node_url()}/sign-in/{token}/"


def is_live(token: str) -> bool:
    return hash_token(token) in _live_links()


def spend(token: str) -> bool:
    """True for the first to present a live link."""
    if not is_live(token):  # A guess must not cost the node its write lock.
        return False
    with write():
        links = _live_links()
        was_live = links.pop(hash_token(token), None) is not None
        put_setting(_SETTING, links or None)
    return was_live


def _live_links() -> dict[str, float]:
    return {digest: expiry for digest, expiry in get_setting(_SETTING, {}).items() if expiry > time.time()}
