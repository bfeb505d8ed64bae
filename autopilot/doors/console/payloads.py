"""An invocation's input, request and output, as text for a page."""

import io
from dataclasses import dataclass, replace

from autopilot.access.backend import JSON
from autopilot.access.contract import TEXT
from autopilot.doors.console.markup import has_hidden
from autopilot.invocations.fields import texts_in
from autopilot.invocations.payloads import output_of
from autopilot.invocations.presenting import request_preview
from autopilot.models import Invocation, State
from autopilot.schemas.decimals import json_pieces

MOST_SHOWN = 100_000  # Characters.


@dataclass(frozen=True)
class Excerpt:
    """A page says when it leaves something out: nobody should approve an unseen part unawares."""

    text: str
    is_cut: bool
    has_hidden: bool
    decoded: tuple[tuple[str, "Excerpt"], ...] = ()  # Fields that are base64 of text, each with that text.


def excerpt(text: str, length: int = MOST_SHOWN) -> Excerpt:
    return Excerpt(text[:length], len(text) > length, has_hidden(text[:length]))


def indented(value: object) -> str:
    """Stops soon after the most that a page shows: indenting can make deep JSON a hundred times larger."""
    text = io.StringIO()
    for piece in json_pieces(value, indent=2, ensure_ascii=False):
        text.write(piece)
        if text.tell() > MOST_SHOWN:
            break
    return text.getvalue()


def json_excerpt(value: object) -> Excerpt:
    decoded, room = [], MOST_SHOWN
    for name, text in texts_in(value):
        decoded.append((name, excerpt(text, room)))
        room = max(room - len(text), 0)
    return replace(excerpt(indented(value)), decoded=tuple(decoded))


def request_text(invocation: Invocation) -> str | None:
    preview = request_preview(invocation)
    if preview is None:
        return None
    lines = [
        f"{preview.method} {preview.url}",
        *(f"{name}: {text}" for name, text in preview.headers.items()),
    ]
    return "\n".join([*lines, "", preview.body] if preview.body else lines)


def output_excerpt(invocation: Invocation) -> Excerpt | None:
    """None for a file."""
    if invocation.state != State.COMPLETED or invocation.purged or invocation.media_type not in (JSON, TEXT):
        return None
    output = output_of(invocation)
    return json_excerpt(output) if invocation.media_type == JSON else excerpt(str(output))
