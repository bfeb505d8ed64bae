"""An answer's file, for an agent that may have no other way to it than this door."""

import base64
import re
from contextlib import suppress
from typing import Any

from autopilot.errors import BnwError, Invalid, NotFound, TooLarge
from autopilot.home import node_url
from autopilot.invocations.files import described_file
from autopilot.invocations.reading import find_invocation
from autopilot.models import Identity, Invocation
from autopilot.net.charsets import charset_of
from autopilot.peers.files import file_of
from autopilot.schemas import load_exact
from autopilot.text import size_in_words
from autopilot.uploads import PREFIX

MAX_SELECTED_BYTES = 32 << 20
_MAX_BLOCK_BYTES = 3 << 20
_MAX_READ_BYTES = 8 << 20
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # What models take.
_TEXT_TYPE = re.compile(r"text/.*|.*[/+-](json|ndjson|xml|yaml)")
_URI = re.compile(r"bnw://calls/(\w+)/file(?:\?offset=(\d{1,12})(?:&length=(\d{1,12}))?)?", re.ASCII)

Block = dict[str, Any]


def file_note(invocation: Invocation) -> str:
    """It repeats the link's URI, since Codex shows its model only the structured content."""
    return (
        f"The answer is a file, the resource {_uri_of(invocation)}. If it is JSON or text, get_result with "
        "this id and a `select` reads it as `body`. "
        f"Its bytes are at {node_url()}/api/v1/invocations/{invocation.id}/file, with your token. "
        f'To upload it, give "{PREFIX}{invocation.id}" where a tool takes Base64.'
    )


def _uri_of(invocation: Invocation) -> str:
    return f"bnw://calls/{invocation.id}/file"


def is_short_text(invocation: Invocation) -> bool:
    file = described_file(invocation)
    return bool(_TEXT_TYPE.fullmatch(file.media_type)) and file.size <= MAX_SELECTED_BYTES


def file_blocks(invocation: Invocation, *, with_link: bool) -> list[Block]:
    with suppress(BnwError):  # The note still tells the way to it.
        file = described_file(invocation)
        kind = file.media_type.partition("/")[0]
        if (file.media_type in _IMAGE_TYPES or kind == "audio") and file.size <= _MAX_BLOCK_BYTES:
            data = base64.b64encode(file_of(invocation).read()).decode()
            return [{"type": kind, "mimeType": file.media_type, "data": data}]
        if with_link:
            link = {"uri": _uri_of(invocation), "name": f"The answer of {invocation.tool}"}
            return [{"type": "resource_link", **link, "mimeType": file.media_type, "size": file.size}]
    return []


def without_media(output: Any) -> tuple[Any, list[Block]]:
    """An MCP server's output without the Base64 of its pictures and sounds, and those as blocks."""
    if not (isinstance(output, dict) and "isError" in output and isinstance(output.get("content"), list)):
        return output, []
    content, blocks = [], []
    for block in output["content"]:
        match block:
            case {"type": "image" | "audio" as kind, "mimeType": str(media_type), "data": str(data)}:
                blocks.append({"type": kind, "mimeType": media_type, "data": data})
                block = {"type": kind, "mimeType": media_type, "attached": True}
        content.append(block)
    return output | {"content": content}, blocks


def read_resource(agent: Identity, uri: str) -> Block:
    if not (parts := _URI.fullmatch(uri)):
        raise NotFound("There is no such resource. A call's answer links to its file.")
    invocation = find_invocation(parts[1], agent)
    size = described_file(invocation).size
    start = min(int(parts[2] or 0), size)
    stop = min(start + int(parts[3] or size), size)
    if stop - start > _MAX_READ_BYTES:
        raise TooLarge(f"Read it in parts: add ?offset=0&length={_MAX_READ_BYTES} to its URI, and so on.")
    file = file_of(invocation)
    data = b"".join(file.chunks(start, stop))
    return {"uri": uri, "mimeType": file.media_type, "blob": base64.b64encode(data).decode()}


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
