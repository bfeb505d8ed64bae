"""Files sealed in chunks, so that any range opens without the rest and none is ever whole in memory.

    version (1 byte) | salt (32) | tag (32) | for each 64 KiB: its ciphertext, under its number as nonce

The key and the tag come from the node's own keys. The tag ties the salt to the content's SHA-256, which a
signed result names along with the size, so no other file, and no shorter one, passes for this one.
"""

import hashlib
import hmac
import os
from collections.abc import Iterable, Iterator
from typing import IO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from autopilot.crypto.keys import Keys
from autopilot.crypto.sealing import SALT_BYTES
from autopilot.errors import BadEvidence

VERSION = 1
CHUNK_BYTES = 64 << 10
_SEALED_CHUNK_BYTES = CHUNK_BYTES + 16
_HEADER_BYTES = 1 + SALT_BYTES + 32
_ALTERED = "The stored file is altered, cut short, or belongs to something else."


def seal_file(content: Iterable[bytes], out: IO[bytes], keys: Keys) -> tuple[int, str]:
    """Returns the content's size and SHA-256."""
    salt, digest, size = os.urandom(SALT_BYTES), hashlib.sha256(), 0
    cipher = ChaCha20Poly1305(keys.derive("file key", salt))
    out.seek(_HEADER_BYTES)
    for number, chunk in enumerate(_evenly(content)):
        out.write(cipher.encrypt(number.to_bytes(12), chunk, None))
        digest.update(chunk)
        size += len(chunk)
    out.seek(0)
    out.write(_header(keys, salt, digest.hexdigest()))
    out.seek(0)
    return size, digest.hexdigest()


def unseal_file(source: IO[bytes], keys: Keys, sha256: str, start: int, stop: int) -> Iterator[bytes]:
    header = source.read(_HEADER_BYTES)
    salt = header[1 : 1 + SALT_BYTES]
    if not hmac.compare_digest(header, _header(keys, salt, sha256)):
        raise BadEvidence(_ALTERED)
    cipher = ChaCha20Poly1305(keys.derive("file key", salt))
    source.seek(_HEADER_BYTES + start // CHUNK_BYTES * _SEALED_CHUNK_BYTES)
    for at in range(start - start % CHUNK_BYTES, stop, CHUNK_BYTES):
        try:
            chunk = cipher.decrypt((at // CHUNK_BYTES).to_bytes(12), source.read(_SEALED_CHUNK_BYTES), None)
        except InvalidTag:
            raise BadEvidence(_ALTERED) from None
        yield chunk[max(start - at, 0) : stop - at]


def _header(keys: Keys, salt: bytes, sha256: str) -> bytes:
    return bytes([VERSION]) + salt + keys.derive("file tag", salt + sha256.encode())


def _evenly(content: Iterable[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for piece in content:
        pending += piece
        while len(pending) >= CHUNK_BYTES:
            yield bytes(pending[:CHUNK_BYTES])
            del pending[:CHUNK_BYTES]
    if pending:
        yield bytes(pending)
