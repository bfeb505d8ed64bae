"""The node's own identity."""

from functools import cache
from pathlib import Path

from autopilot.crypto.cards import Card, sign_card
from autopilot.crypto.keys import Keys
from autopilot.errors import NotFound, Unavailable
from autopilot.home import KEYS_FILE, home_path, known_url
from autopilot.lookup import check_name
from autopilot.models import Identity, Role
from autopilot.node_settings import get_setting, put_setting
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.tokens import hash_token, token_from
from autopilot.store import write


def node_keys() -> Keys:
    return _load_keys(home_path(KEYS_FILE))


def forget_node_keys() -> None:
    """After the key file was replaced under this process."""
    _load_keys.cache_clear()


def owner() -> Identity:
    return Identity.objects.get(id=node_keys().id)


def node_card() -> Card:
    """What another node needs in order to add this one."""
    keys = node_keys()
    return sign_card(keys, get_setting("node_name", f"node-{keys.id[:8]}"), known_url())


def rename_node(name: str, *, by: Actor) -> None:
    by.check_owner()
    check_name(name)
    with write():
        put_setting("node_name", name)
        audit.record(by, "node.rename", name)


def identity_from(card: Card, role: Role, name: str) -> Identity:
    """Unsaved."""
    signing, sealing = card.keys.encode()
    return Identity(
        id=card.keys.id, role=role, name=name, card=card.envelope, signing_key=signing, sealing_key=sealing
    )


def owner_token() -> str:
    """Derived from the keys, so it can be shown again although the database holds only its hash."""
    generation = str(get_setting("owner_token_generation", 0))
    return token_from(node_keys().derive("owner token", generation.encode()))


def check_first_owner_is_here() -> None:
    if not owner().token_hash:
        raise NotFound("The first owner was removed. `bnw person rotate NAME` gives another a new token.")


def rotate_owner_token(*, by: Actor) -> str:
    by.check_owner()
    with write():
        check_first_owner_is_here()
        put_setting("owner_token_generation", get_setting("owner_token_generation", 0) + 1)
        token = owner_token()
        Identity.objects.filter(id=node_keys().id).update(token_hash=hash_token(token))
        audit.record(by, "token.rotate", "owner")
    return token


@cache
def _load_keys(path: Path) -> Keys:
    try:
        return Keys.load(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged, or of a newer format"
        raise Unavailable(
            f"Cannot read the node's keys in {path}: {cause}. Copy that file from the node's own home or "
            "from its backup.",
            code="wrong_keys",
        ) from None
