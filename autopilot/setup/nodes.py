"""Adding and removing contacts and the owner's other devices."""

from urllib.parse import urlsplit

from autopilot.access.grants import withdraw_grants, withdraw_grants_outside_audience
from autopilot.crypto.cards import Card, read_card
from autopilot.errors import BadAnswer, Conflict, Invalid, TooLarge
from autopilot.invocations.admission import REQUESTER_REMOVED
from autopilot.invocations.results import finish
from autopilot.models import PENDING, Identity, Role
from autopilot.models.rules import Then
from autopilot.net import Reach, check_url, fetch
from autopilot.options import Settings
from autopilot.peers.client import TIMEOUT_SECONDS
from autopilot.peers.protocol import CARD_PATH, MAX_ENVELOPE_LENGTH
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.identities import check_name_is_free, node_as_json
from autopilot.people.node import identity_from
from autopilot.schemas import read_json
from autopilot.setup.plans import Action, Report


def add_node(role: Role, source: str, given: Settings, *, by: Actor) -> Action:
    """From its address or its card. Its keys are pinned from now on; adding it again updates the rest."""
    by.check_owner()
    reach = Reach(allow_private_network=bool(given.get("allow_private_network")))
    source = source.strip()
    if "://" in source[:10]:
        url = _checked_address(source, reach)
        card = _fetch_card(url, reach)
    else:
        card = _pasted_card(source)
        url = (url := given.get("url") or card.url) and _checked_address(url, reach)
    if (expected := given.get("expected_id")) and card.keys.id != expected.lower():
        raise Conflict(f"That node's id is {card.keys.id}, not the one you expected.", code="wrong_node")

    def make() -> Report:
        node = Identity.objects.filter(id=card.keys.id).first() or identity_from(card, Role.STRANGER, "")
        if not node.is_another_node:
            raise Invalid("That card is this node's own. Add the other node's.")
        node.name = given.get("name") or (card.name if node.role == Role.STRANGER else node.name)
        check_name_is_free(node.name, for_id=node.id)
        node.role, node.card = role, card.envelope
        node.url, node.allow_private_network = url, reach.allow_private_network
        node.save()
        withdraw_grants_outside_audience()
        audit.record(by, f"{role}.add", node, id=node.id, url=url)
        return node_as_json(node)

    return Action(by, make)


def remove_node(node: Identity, *, by: Actor) -> Action:
    """It becomes a stranger, and loses every grant. Its address stays, for results still to be fetched."""

    def make() -> Report:
        Identity.objects.filter(id=node.id, role=node.role).update(role=Role.STRANGER)
        withdraw_grants(node.grants.all(), "the holder was removed")
        node.rules.filter(then=Then.RUN).delete()
        for invocation in node.invocations.incoming().filter(state__in=PENDING).defer("sealed_input"):
            finish(invocation, REQUESTER_REMOVED)
        audit.record(by, f"{node.role}.remove", node, id=node.id)
        return node_as_json(node)

    return Action(by, make)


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
    if len(text) < 256:
        raise Invalid("That is too short for a card. An address starts with https:// or http://.")
    if text.startswith("{"):
        match read_json(text, what="The card"):
            case {"card": str(card)}:
                text = card
    # Mail and chat programs wrap long lines.
    return read_card("".join(text.split()))
