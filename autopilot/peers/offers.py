"""Offers: a node's short-lived, signed word that a tool is open to the asker and ready."""

import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from autopilot.access.backend import readiness_for
from autopilot.access.capabilities import Label
from autopilot.access.grants import open_to
from autopilot.crypto import envelopes
from autopilot.errors import BadAnswer, BadEvidence, NotFound
from autopilot.models import Audience, Capability, Identity
from autopilot.models.capabilities import LETTERS
from autopilot.peers.client import ask
from autopilot.peers.protocol import FRESH_SECONDS
from autopilot.people.node import node_keys
from autopilot.schemas import read_json
from autopilot.text import shorten, suggestion

OFFER_SECONDS = 2 * FRESH_SECONDS
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass(frozen=True)
class Offer:
    """A verified offer of another node. Its texts, label and schema are that node's word."""

    capability: str
    tool: str
    summary: str
    description: str
    label: Label
    audience: str
    expires_at: datetime
    input_schema: dict[str, Any]
    envelope: str
    kind: str = ""

    def as_json(self) -> dict[str, Any]:
        return {
            "capability": self.capability,
            "tool": self.tool,
            "summary": self.summary,
            "letter": self.label.letter,
            "marker": self.label.marker,
            "confirmed": self.label.confirmed,
            "audience": self.audience,
            "expires_at": self.expires_at.isoformat(),
            "input_schema": self.input_schema,
            "offer": self.envelope,
        }


def offers_for(asker: Identity) -> list[dict[str, str]]:
    """Signed afresh each time, so an offer lapses by itself while its backend is not ready."""
    capabilities = open_to(asker).select_related("revision").order_by("tool")
    return [
        _sign_offer(each, asker) for each in capabilities if readiness_for(asker, each, each.revision).ready
    ]


def fetch_offers(node: Identity) -> list[Offer]:
    offers = ask(node, "offers-request").get("offers")
    if not isinstance(offers, list):
        raise BadAnswer(f"The reply from {node} holds no offers.")
    verified = [_read_offer(offer, node) for offer in offers]
    return [offer for offer in verified if offer.expires_at > datetime.now(UTC)]


def fetch_offer(node: Identity, tool: str) -> Offer:
    offers = {offer.tool: offer for offer in fetch_offers(node)}
    if tool not in offers:
        raise NotFound(
            f"{node} offers you no tool {shorten(tool, 64)} just now.{suggestion(tool, offers)}",
            code="unknown_tool",
        )
    return offers[tool]


def _sign_offer(capability: Capability, asker: Identity) -> dict[str, str]:
    revision = capability.revision
    claims = {
        "sub": asker.id,
        "capability": capability.id,
        "descriptor": revision.id,
        # An older node would refuse the offer for a word that it does not know.
        "audience": Audience.ACCOUNT if capability.audience == Audience.MEMBERS else capability.audience,
        "exp": int(time.time()) + OFFER_SECONDS,
    }
    return {
        "offer": envelopes.sign(node_keys(), "offer", claims),
        "descriptor": revision.descriptor,
        "input_schema": revision.input_schema,
    }


def _read_offer(entry: object, node: Identity) -> Offer:
    match entry:
        case {"offer": str(envelope), "descriptor": str(signed_descriptor), "input_schema": str(schema)}:
            offer = envelopes.verify(envelope, "offer", node.public_keys)
            descriptor = envelopes.verify(signed_descriptor, "descriptor", node.public_keys)
        case _:
            raise BadEvidence(f"An offer from {node} lacks a part.")
    expected = (envelopes.digest(signed_descriptor), envelopes.digest(schema), node_keys().id)
    if (offer.get("descriptor"), descriptor.get("input_schema"), offer.get("sub")) != expected:
        raise BadEvidence(f"The parts of an offer from {node} do not belong together.")
    match offer, descriptor, read_json(schema, what="An offered input schema"):
        case (
            {"exp": int(expiry), "audience": str(audience)},
            {"capability": str(capability), "tool": str(tool), "letter": str(letter), "marker": str(marker)},
            dict(input_schema),
        ) if (
            letter in LETTERS
            and audience in Audience.values
            and _TOOL_NAME.fullmatch(tool)
            and _TOOL_NAME.fullmatch(capability)
        ):
            label = Label(
                letter,
                marker if marker in ("settled", "tight") else "loose",
                str(descriptor.get("evidence"))[:16],
                destructive=descriptor.get("destructive") is True,
                confirmed=descriptor.get("confirmed") is True,
            )
            expires_at = datetime.fromtimestamp(max(0, min(expiry, time.time() + OFFER_SECONDS)), UTC)
            summary, description, kind = (
                str(descriptor.get(key, "")) for key in ("summary", "description", "kind")
            )
            return Offer(
                capability,
                tool,
                summary,
                description,
                label,
                audience,
                expires_at,
                input_schema,
                envelope,
                kind,
            )
    raise BadEvidence(f"An offer from {node} is not in a form that this node reads.")
