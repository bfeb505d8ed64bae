"""Adding and removing contacts and the owner's other devices."""

from typing import Any
from urllib.parse import urlsplit

from autopilot.access.grants import withdraw_grants, withdraw_grants_outside_audience
from autopilot.crypto.cards import Card, read_card
from autopilot.errors import BadAnswer, Conflict, Invalid, TooLarge
from autopilot.models import Identity, Role
from autopilot.net import Reach, check_url, fetch
from autopilot.peers.client import TIMEOUT_SECONDS
from autopilot.peers.protocol import CARD_PATH, MAX_ENVELOPE_LENGTH
from autopilot.people import audit
from autopilot.people.identities import check_name_is_free
from autopilot.people.node import identity_from
from autopilot.schemas import read_json
from autopilot.store import write
from autopilot.terms_version import terms_changed

NODE_ROLES = (Role.CONTACT, Role.DEVICE)


def add_node(
    role: Role,
    source: str,
    *,
    by: str,
    name: str = "",
    url: str = "",
    expected_id: str = "",
    allow_private_network: bool = False,
) -> Identity:
    """From its address or its card. Its keys are pinned from now on; adding it again updates the rest."""
    reach = Reach(allow_private_network=allow_private_network)
    source = source.strip()
    if "://" in source[:10]:
        url = _checked_address(source, reach)
        card = _fetch_card(url, reach)
    else:
        card = _pasted_card(source)
        url = _checked_address(url or card.url, reach) if url or card.url else ""
    if expected_id and card.keys.id != expected_id.lower():
        raise Conflict(f"That node's id is {card.keys.id}, not the one you expected.", code="wrong_node")
    with write():
        node = Identity.objects.filter(id=card.keys.id).first() or identity_from(card, Role.STRANGER, "")
        if not node.is_another_node:
            raise Invalid("That card is this node's own. Add the other node's.")
        node.name = name or (card.name if node.role == Role.STRANGER else node.name)
        check_name_is_free(node.name, for_id=node.id)
        node.role, node.card = role, card.envelope
        node.url, node.allow_private_network = url, allow_private_network
        node.save()
        withdraw_grants_outside_audience()
        audit.record(by, f"{role}.add", node, id=node.id, url=url)
        terms_changed()
    return node


def remove_node(node: Identity, *, by: str) -> None:
    """It becomes a stranger, and loses every grant. Its address stays, for results still to be fetched."""
    with write():
        Identity.objects.filter(id=node.id).update(role=Role.STRANGER)
        withdraw_grants(node.grants.all(), "the holder was removed")
        audit.record(by, f"{node.role}.remove", node, id=node.id)
        terms_changed()


def node_as_json(node: Identity) -> dict[str, Any]:
    return {
        "id": node.id,
        "name": node.name,
        "role": node.role,
        "url": node.url or None,
        "allow_private_network": node.allow_private_network,
    }


def _checked_address(url: str, reach: Reach) -> str:
    check_url(url, reach)
    if urlsplit(url).query or "#" in url:
        raise Invalid("A node's address has no query or fragment.")
    return url.removesuffix(CARD_PATH).rstrip("/")


def _fetch_card(url: str, reach: Reach) -> Card:
    answer = fetch("GET", url + CARD_PATH, reach=reach, timeout=TIMEOUT_SECONDS, max_bytes=1 << 20)
    if answer.status != 200 or not answer.body.startswith(b"{"):
        raise BadAnswer(f"No BNW node answers at {url}: asking for its card gave status {answer.status}.")
    return _pasted_card(answer.body.decode(errors="replace"))


def _pasted_card(text: str) -> Card:
    """The card alone, or the JSON that `bnw node id --json` prints."""
    if len(text) > 2 * MAX_ENVELOPE_LENGTH:
        raise TooLarge("This is too long to be a node's card.")
    if text.startswith("{"):
        match read_json(text, what="The card"):
            case {"card": str(card)}:
                text = card
    # Mail and chat programs wrap long lines.
    return read_card("".join(text.split()))
