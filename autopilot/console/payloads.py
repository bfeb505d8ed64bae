"""An invocation's input, request and output, as text for a page."""

import json
from dataclasses import dataclass

from autopilot.access.backend import JSON
from autopilot.access.contract import TEXT
from autopilot.console.markup import has_hidden
from autopilot.invocations.payloads import input_of, output_of
from autopilot.invocations.reading import request_preview
from autopilot.models import Invocation, State


@dataclass(frozen=True)
class Excerpt:
    """A page says what it leaves out: nobody should approve an unseen part unawares."""

    text: str
    left_out: int
    has_hidden: bool


def excerpt(text: str, length: int) -> Excerpt:
    return Excerpt(text[:length], max(len(text) - length, 0), has_hidden(text[:length]))


def indented(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def input_text(invocation: Invocation) -> str | None:
    return None if invocation.purged else indented(input_of(invocation))


def request_text(invocation: Invocation) -> str | None:
    preview = request_preview(invocation)
    if preview is None:
        return None
    lines = [
        f"{preview.method} {preview.url}",
        *(f"{name}: {text}" for name, text in preview.headers.items()),
    ]
    return "\n".join([*lines, "", preview.body] if preview.body else lines)


def output_text(invocation: Invocation) -> str | None:
    """None for a file."""
    if invocation.state != State.COMPLETED or invocation.purged or invocation.media_type not in (JSON, TEXT):
        return None
    output = output_of(invocation)
    return indented(output) if invocation.media_type == JSON else str(output)
