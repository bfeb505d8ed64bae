"""An identity's two key pairs: Ed25519 to sign, X25519 to be sealed to."""

import base64
import hashlib
import hmac
import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

KEYS_VERSION = 1


def encode_base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def decode_base64url(text: str) -> bytes:
    """Accept one spelling only, so that an altered text never passes for the original."""
    data = base64.urlsafe_b64decode(text + "==")
    if encode_base64url(data) != text:
        raise ValueError("not canonical base64url")
    return data


@dataclass(frozen=True)
class PublicKeys:
    signing: Ed25519PublicKey
    sealing: X25519PublicKey

    @classmethod
    def decode(cls, signing: str, sealing: str) -> Self:
        return cls(
            Ed25519PublicKey.from_public_bytes(decode_base64url(signing)),
            X25519PublicKey.from_public_bytes(decode_base64url(sealing)),
        )

    def encode(self) -> tuple[str, str]:
        return (
            encode_base64url(self.signing.public_bytes_raw()),
            encode_base64url(self.sealing.public_bytes_raw()),
        )

    @cached_property
    def id(self) -> str:
        """Covers both keys, so whoever pins the id has pinned the sealing key too."""
        both = self.signing.public_bytes_raw() + self.sealing.public_bytes_raw()
        return hashlib.sha256(both).hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class Keys:
    signing: Ed25519PrivateKey
    sealing: X25519PrivateKey

    @classmethod
    def generate(cls) -> Self:
        return cls(Ed25519PrivateKey.generate(), X25519PrivateKey.generate())

    @classmethod
    def load(cls, data: bytes) -> Self:
        match json.loads(data):
            case {"version": 1, "signing": str(signing), "sealing": str(sealing)}:
                return cls(
                    Ed25519PrivateKey.from_private_bytes(decode_base64url(signing)),
                    X25519PrivateKey.from_private_bytes(decode_base64url(sealing)),
                )
        raise ValueError(f"not a key file of version {KEYS_VERSION}")

    def dump(self) -> bytes:
        return json.dumps(
            {
                "version": KEYS_VERSION,
                "signing": encode_base64url(self.signing.private_bytes_raw()),
                "sealing": encode_base64url(self.sealing.private_bytes_raw()),
            }
        ).encode()

    @cached_property
    def public(self) -> PublicKeys:
        return PublicKeys(self.signing.public_key(), self.sealing.public_key())

    @property
    def id(self) -> str:
        return self.public.id

    def derive(self, purpose: str, data: bytes = b"") -> bytes:
        """32 bytes that only the holder of these keys can compute, unrelated for each purpose."""
        keyed = _keyed_for(self, purpose).copy()
        keyed.update(data)
        return keyed.digest()


@lru_cache(maxsize=64)
def _keyed_for(keys: Keys, purpose: str) -> hmac.HMAC:
    key = hmac.digest(keys.sealing.private_bytes_raw(), f"bnw/1/{purpose}".encode(), "sha256")
    return hmac.new(key, digestmod="sha256")
