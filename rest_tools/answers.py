"""The output contract: an API's answer as `{"status", "headers", "body"}`, with `file`, `cut` and `note`."""

import codecs
import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO, Any

from autopilot.access.backend import Output
from autopilot.errors import Invalid
from autopilot.invocations.files import sealed
from autopilot.net import Stream, redact
from autopilot.net.charsets import charset_of
from autopilot.net.headers import media_type_of
from autopilot.net.redaction import RedactedChunks, without_broken_secret
from autopilot.schemas import compact_json, read_json
from autopilot.services.retry_after import retry_advice
from rest_tools.wire.media import is_json

logger = logging.getLogger(__name__)

MAX_BODY_BYTES = 1 << 20

_BINARY_FAMILIES = ("image/", "audio/", "video/", "font/")
_BINARY_TYPES = frozenset(f"application/{name}" for name in ("octet-stream", "pdf", "zip", "gzip"))


def output_of(
    answer: Stream, headers: dict[str, str], secrets: Collection[str], max_bytes: int, note: str = ""
) -> Output:
    """Whatever the API answered is an output."""
    body = _Body(answer, secrets, max_bytes)
    output: dict[str, Any] = {"status": answer.status, "headers": headers, **body.fields}
    notes = [retry_advice(answer.status, headers), note, *body.notes]
    if answer.cut:
        output["cut"] = True
        notes.append(f"This is only the start of the answer: {answer.cut}.")
    if any(notes):
        output["note"] = " ".join(filter(None, notes))
    return Output(compact_json(output), file=body.file)


class _Body:
    def __init__(self, answer: Stream, secrets: Collection[str], max_bytes: int) -> None:
        content_type = answer.headers.get("content-type", "")
        self._answer, self._secrets = answer, secrets
        self._type, self._charset = media_type_of(content_type, default=""), charset_of(content_type)
        self._is_text = is_json(self._type) or self._type.startswith("text/") or self._type.endswith("xml")
        self.fields: dict[str, Any] = {"body": None}
        self.notes: list[str] = []
        self.file: IO[bytes] | None = None

        rest = answer.chunks(max_bytes)
        start = _start_of(rest)
        may_stand = len(start) <= MAX_BODY_BYTES and not (start and _is_binary(self._type))
        if may_stand and (text := self._decoded(start, "strict")) is not None:
            self.fields["body"] = self._value(text)
            return
        self._keep(chain([start], rest))
        if may_stand and self._is_text:
            text = self._decoded(b"".join(self._redacted([start])), "replace")
            if text is not None:
                self.fields["body"] = self._value(text)
                self.notes.append(
                    f"The answer is not valid {self._charset}: `body` has U+FFFD for what did not decode, "
                    "and the file has the exact bytes."
                )

    def _decoded(self, data: bytes, errors: str) -> str | None:
        try:
            if self._answer.cut:  # Perhaps in the middle of a character.
                text = codecs.getincrementaldecoder(self._charset)(errors).decode(data)
            else:
                text = data.decode(self._charset, errors)
        except ValueError:
            return None
        return None if "\0" in text else text.removeprefix("\ufeff")

    def _value(self, text: str) -> object:
        if self._answer.cut:
            text = without_broken_secret(redact(text, self._secrets), self._secrets)
        if is_json(self._type):
            with suppress(Invalid):  # Such as a gateway's error page under the API's content type.
                return redact(read_json(text, what="The answer"), self._secrets)
        return redact(text, self._secrets)

    def _redacted(self, chunks: Iterable[bytes]) -> RedactedChunks:
        return RedactedChunks(
            chunks,
            self._secrets,
            charset=self._charset if self._is_text else None,
            is_cut=lambda: bool(self._answer.cut),
        )

    def _keep(self, chunks: Iterable[bytes]) -> None:
        content = self._redacted(chunks)
        try:
            self.file, size, sha256 = sealed(content)
        except OSError as error:
            logger.error("an answer's file could not be written: %s", error.strerror)
            self._answer.cut = "the node could not write it to disk"
            return
        media_type = redact(media_type_of(self._type), self._secrets)
        self.fields["file"] = {"media_type": media_type, "size": size, "sha256": sha256}
        if content.found:
            self.notes.append("The file held a credential of the provider, and has [redacted] in its place.")


def _start_of(chunks: Iterator[bytes]) -> bytes:
    start = bytearray()
    for chunk in chunks:
        start += chunk
        if len(start) > MAX_BODY_BYTES:
            break
    return bytes(start)


def _is_binary(media_type: str) -> bool:
    return media_type in _BINARY_TYPES or (
        media_type.startswith(_BINARY_FAMILIES) and "+xml" not in media_type
    )
