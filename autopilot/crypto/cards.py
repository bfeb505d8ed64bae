"""A card introduces an identity: its public keys, name and address, signed by itself."""

from dataclasses import dataclass

from autopilot.crypto import envelopes
from autopilot.crypto.keys import Keys, PublicKeys
from autopilot.errors import BadEvidence


@dataclass(frozen=True)
class Card:
    keys: PublicKeys
    name: str
    url: str
    envelope: str


def sign_card(keys: Keys, name: str, url: str = "") -> Card:
    signing, sealing = keys.public.encode()
    claims = {"name": name, "url": url, "signing_key": signing, "sealing_key": sealing}
    return Card(keys.public, name, url, envelopes.sign(keys, "card", claims))


def read_card(envelope: str) -> Card:
    """Proves that the keys' holder wrote the card. The name and the address are only what it claims."""
    match envelopes.peek(envelope, "card"):
        case {"name": str(name), "url": str(url), "signing_key": str(signing), "sealing_key": str(sealing)}:
            try:
                keys = PublicKeys.decode(signing, sealing)
                # A low-order point would make every later sealing to this identity fail.
                Keys.generate().sealing.exchange(keys.sealing)
            except ValueError:
                raise BadEvidence("The card's keys are not usable Ed25519 and X25519 keys.") from None
            envelopes.verify(envelope, "card", keys)
            return Card(keys, name, url, envelope)
    raise BadEvidence("The card lacks its name, address or keys.")
