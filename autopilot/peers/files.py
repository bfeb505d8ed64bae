"""An answer's file between nodes: asked for part by part when first wanted, and then kept."""

from collections.abc import Iterator
from typing import Any

from autopilot.crypto.envelopes import Claims
from autopilot.crypto.keys import decode_base64url, encode_base64url
from autopilot.errors import BadEvidence, CallFailed
from autopilot.invocations.files import AnswerFile, described_file, is_here, sealed, stored_file
from autopilot.invocations.storage import store
from autopilot.models import Invocation
from autopilot.net import withheld
from autopilot.peers.outgoing import ask_about

PART_BYTES = 1 << 20


def file_of(invocation: Invocation) -> AnswerFile:
    """Whichever node answered."""
    if invocation.provider and not is_here(invocation):
        described = described_file(invocation)
        try:
            file, size, sha256 = sealed(_parts(invocation, described.size))
        except CallFailed as failure:
            roles = {invocation.provider.url: f"the node of {invocation.provider}"}
            raise CallFailed(
                f"The file could not be fetched; ask for it again. {withheld(failure.message, roles)}",
                code="file_unavailable",
            ) from None
        with file:
            if (size, sha256) != (described.size, described.sha256):
                raise BadEvidence(f"The file from {invocation.provider} is not the one that it signed.")
            store(invocation.id, file)
    return stored_file(invocation)


def part_of(invocation: Invocation, claims: Claims) -> dict[str, Any]:
    file, start = stored_file(invocation), claims.get("offset")
    if not isinstance(start, int) or not 0 <= start < file.size:
        raise BadEvidence("The request names no offset within the file.")
    return {"part": encode_base64url(b"".join(file.chunks(start, min(start + PART_BYTES, file.size))))}


def _parts(invocation: Invocation, size: int) -> Iterator[bytes]:
    for offset in range(0, size, PART_BYTES):
        reply = ask_about(invocation, "file", offset=offset)
        try:
            yield decode_base64url(reply["part"])[:PART_BYTES]
        except (KeyError, TypeError, ValueError):
            raise BadEvidence(f"{invocation.provider} sent no part of the file.") from None
