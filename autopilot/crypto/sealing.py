"""Sealed payloads: encrypted once, under a fresh key that HPKE wraps for each reader.

    version (1 byte) | readers (1) | for each: key id (16), wrapped key (80) | ciphertext of salt + data

What only the sealer will read needs no wrapping. Its key is derived from the sealer's own:

    2 (1 byte) | random (24) | ciphertext of salt + data

The context is bound into every layer, so a seal moved to another row or purpose does not open.
A seal does not say who made it. An envelope does, by signing the payload's salted hash.
"""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from autopilot.crypto.keys import Keys, PublicKeys
from autopilot.errors import BadEvidence

VERSION = 1
SALT_BYTES = 32

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)
_HEADER_BYTES = 2
_OWN, _OWN_HEADER_BYTES = b"\2", 25
_ID_BYTES = 16
_SLOT_BYTES = _ID_BYTES + 80
_NONCE = bytes(12)  # Safe because each content key encrypts one message.


@dataclass(frozen=True)
class Payload:
    """Data with a salt, so that its signed hash gives away nothing about a guessable value."""

    data: bytes = field(repr=False)
    salt: bytes = field(default_factory=lambda: os.urandom(SALT_BYTES), repr=False)

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.salt + self.data).hexdigest()


def seal(payload: Payload, readers: Iterable[PublicKeys], context: str) -> bytes:
    info = _info(context)
    content_key = ChaCha20Poly1305.generate_key()
    slots = [
        bytes.fromhex(key_id) + _SUITE.encrypt(content_key, reader.sealing, info=info)
        for key_id, reader in {reader.id: reader for reader in readers}.items()
    ]
    ciphertext = ChaCha20Poly1305(content_key).encrypt(_NONCE, payload.salt + payload.data, info)
    return b"".join([bytes([VERSION, len(slots)]), *slots, ciphertext])


def seal_to_self(payload: Payload, keys: Keys, context: str) -> bytes:
    header = _OWN + os.urandom(_OWN_HEADER_BYTES - 1)
    cipher = ChaCha20Poly1305(keys.derive("own seal", header))
    return header + cipher.encrypt(_NONCE, payload.salt + payload.data, _info(context))


def unseal(sealed: bytes | memoryview, reader: Keys, context: str) -> Payload:
    sealed, info = bytes(sealed), _info(context)
    try:
        content_key, start = _content_key(sealed, reader, info)
        plain = ChaCha20Poly1305(content_key).decrypt(_NONCE, sealed[start:], info)
    except (InvalidTag, ValueError):
        raise BadEvidence("The sealed payload is altered, or belongs to something else.") from None
    return Payload(plain[SALT_BYTES:], plain[:SALT_BYTES])


def _content_key(sealed: bytes, reader: Keys, info: bytes) -> tuple[bytes, int]:
    """With where the ciphertext starts."""
    if sealed.startswith(_OWN):
        return reader.derive("own seal", sealed[:_OWN_HEADER_BYTES]), _OWN_HEADER_BYTES
    if len(sealed) < _HEADER_BYTES or sealed[0] != VERSION:
        raise BadEvidence(f"The sealed payload is not in format version {VERSION}.")
    end = _HEADER_BYTES + sealed[1] * _SLOT_BYTES
    slots = (sealed[start : start + _SLOT_BYTES] for start in range(_HEADER_BYTES, end, _SLOT_BYTES))
    wrapped = next((slot[_ID_BYTES:] for slot in slots if slot[:_ID_BYTES].hex() == reader.id), None)
    if wrapped is None:
        raise BadEvidence("The payload is sealed to someone else.", code="misaddressed")
    return _SUITE.decrypt(wrapped, reader.sealing, info=info), end


def _info(context: str) -> bytes:
    return f"bnw/{VERSION}/{context}".encode()
