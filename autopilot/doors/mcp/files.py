"""An answer's file, for an agent that may have no other way to it than this door."""

import base64
from contextlib import suppress
from typing import Any

from autopilot.errors import BnwError, Invalid, TooLarge
from autopilot.home import node_url
from autopilot.invocations.files import described_file
from autopilot.models import Invocation
from autopilot.net.charsets import charset_of
from autopilot.peers.files import file_of
from autopilot.schemas import load_exact
from autopilot.text import size_in_words
from autopilot.uploads import PREFIX

MAX_SELECTED_BYTES = 32 << 20
_MAX_IMAGE_BYTES = 1 << 20
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # What models take.


def file_note(invocation: Invocation) -> str:
    return (
        "The answer is a file. If it is JSON or text, get_result with this id and a `select` reads it "
        f"as `body`. Its bytes are at {node_url()}/api/v1/invocations/{invocation.id}/file, with your token. "
        f'To upload it, give "{PREFIX}{invocation.id}" where a tool takes Base64.'
    )


def image_blocks(invocation: Invocation) -> list[dict[str, str]]:
    with suppress(BnwError):  # The note still tells the way to it.
        file = described_file(invocation)
        if file.media_type in _IMAGE_TYPES and file.size <= _MAX_IMAGE_BYTES:
            data = base64.b64encode(file_of(invocation).read()).decode()
            return [{"type": "image", "mimeType": file.media_type, "data": data}]
    return []


def file_as_body(invocation: Invocation, output: dict[str, Any]) -> tuple[object, int]:
    """With its size."""
    if (size := described_file(invocation).size) > MAX_SELECTED_BYTES:
        raise TooLarge(f"`select` reads files of up to {size_in_words(MAX_SELECTED_BYTES)}.")
    match output:
        case {"headers": {"content-type": str(content_type)}}:
            charset = charset_of(content_type)
        case _:
            charset = "utf-8"
    try:
        text = file_of(invocation).read().decode(charset).removeprefix("\ufeff")
    except ValueError:
        raise Invalid(f"Its file is not {charset} text, so `select` cannot read it.") from None
    try:
        return load_exact(text), size
    except (ValueError, RecursionError):
        return text, size
