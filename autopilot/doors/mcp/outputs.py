"""A completed call's output, as much of it as the agent asked for and can take."""

from dataclasses import dataclass, field
from typing import Any

from autopilot.doors.mcp import files
from autopilot.doors.mcp.fitting import first_part, outline, size_of
from autopilot.doors.mcp.selection import Selection
from autopilot.errors import BnwError, Invalid, TooLarge
from autopilot.invocations.files import has_file
from autopilot.invocations.payloads import output_of
from autopilot.models import Invocation
from autopilot.schemas import check_json
from autopilot.text import shorten, size_in_words

MAX_OUTPUT_BYTES = 2 << 20
_LARGE_BYTES = 64 << 10  # An agent without a size gets it whole, but its client may cut it.
_AROUND_BYTES = 600  # For the call's id, tool and state, and the note that it was joined.
_MAX_RESTS = 5
_SELECT_AGAIN = "Use get_result with this id and a `select`."
_GO_ON = (
    "This is only the first part. To go on, call get_result with this id and the `select` and `offset` of "
    "an entry of `more`. Or ask for less with a `select` of your own: `outline` shows the shape."
)


@dataclass(frozen=True)
class View:
    selection: Selection | None = None
    offset: int | None = None
    default_select: str = ""
    max_bytes: int | None = None
    takes_links: bool = False


@dataclass
class Shown:
    fields: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    blocks: list[dict[str, Any]] = field(default_factory=list)
    failed: bool = False
    text_output: object = None  # For the text, where it differs from the structured content.


def shown_output(invocation: Invocation, view: View) -> Shown:
    output, shown = output_of(invocation), Shown()
    head: dict[str, Any] = {}  # What neither a `select` nor a cut may hide.
    match output:
        case {"status": int(status), "headers": dict(headers), "body": _, **others}:
            shown.failed, head = status >= 400, {"status": status, "headers": headers}
            if isinstance(note := others.get("note"), str):
                shown.notes.append(shorten(note, 500))
        case {"isError": True}:
            shown.failed = True
    selection = view.selection
    if selection is None and view.offset is not None:
        selection = Selection("body" if head else "@")
    elif selection is None and view.default_select and not shown.failed:
        selection = Selection(view.default_select)
        shown.notes.append(f'The owner set the `select` {shorten(view.default_select, 200)}. "@" gives all.')
    if selection and shown.failed:
        shown.fields["outline"] = outline(output, room=_outline_room(view))
        shown.fields |= {"status": head["status"]} if head else {}
        shown.notes.append("The server answered with an error. get_result without a `select` gives it.")
    try:
        output, size = _with_file(invocation, output, selection, view, shown)
        part = _selected(output, selection, size) if selection else output
        if selection and part in (None, []):
            shown.fields["outline"] = outline(output, room=_outline_room(view))
            shown.notes.append(f"`select` matched nothing. `outline` shows what there is. {_SELECT_AGAIN}")
        if view.offset and not isinstance(part, list | str):
            raise Invalid("`offset` needs a `select` that gives a list or a text.")
        _fit(part, selection, view, head, shown)
    except BnwError as error:
        shown.fields["outline"] = outline(output, room=_outline_room(view))
        shown.notes.append(f"The call ran. {error.message} {_SELECT_AGAIN}")
    return shown


def _with_file(
    invocation: Invocation, output: Any, selection: Selection | None, view: View, shown: Shown
) -> tuple[Any, int]:
    """With its size. Media moves into blocks, and a file of text becomes the body where that is wanted."""
    size = len(invocation.sealed_answer)
    if isinstance(output, dict) and output.get("body") is None and has_file(invocation):
        if selection.may_read("body") if selection else view.max_bytes and files.is_short_text(invocation):
            output["body"], size = files.file_as_body(invocation, output)
        elif selection is None:
            shown.notes.append(files.file_note(invocation))
            shown.blocks = files.file_blocks(invocation, with_link=view.takes_links)
    elif selection is None:
        bare, shown.blocks = files.without_media(output)
        if view.max_bytes:
            return bare, size
        shown.text_output = bare if shown.blocks else None
    return output, size


def _selected(output: object, selection: Selection, size: int) -> object:
    part = selection.of(output, size)
    try:
        check_json(part, what="What `select` gives")
    except Invalid as error:
        raise Invalid(error.message, code="bad_select") from None
    return part


def _fit(part: Any, selection: Selection | None, view: View, head: dict[str, Any], shown: Shown) -> None:
    size = size_of(shown.text_output or part)
    if view.max_bytes is None and view.offset is None:
        if size > MAX_OUTPUT_BYTES:
            raise TooLarge(
                f"Its output is over the {size_in_words(MAX_OUTPUT_BYTES)} that one answer can hold."
            )
        if size > _LARGE_BYTES and selection is None:
            shown.fields["outline"] = outline(part)
            shown.notes.append(f"The output is large. For a part of it: {_SELECT_AGAIN}")
        shown.fields["output"] = part
        return
    room = (view.max_bytes or _LARGE_BYTES) - _AROUND_BYTES - size_of([shown.fields, shown.notes])
    if size <= room and not view.offset:
        shown.fields["output"] = part
        return
    beside = {"outline": outline(part, room=_outline_room(view))}
    if selection and head:
        beside |= first_part(head, _outline_room(view))[0]
    start, left = [selection.expression] if selection else [], room
    while True:  # What is said of the rest takes room too.
        first, rests = first_part(part, max(left, 0), view.offset or 0)
        more = [
            {"select": " | ".join([*start, *each.path]) or "@", "offset": each.offset, "total": each.total}
            for each in sorted(rests, key=lambda each: len(each.path))[:_MAX_RESTS]
        ]
        fields = (beside | {"more": more} if more else {}) | {"output": first}
        if (over := size_of([fields, _GO_ON]) - room) <= 0 or left <= 0:
            break
        left -= max(over, room // 20)
    shown.fields |= fields
    shown.notes += [_GO_ON] if more else []


def _outline_room(view: View) -> int:
    return min(4000, (view.max_bytes or MAX_OUTPUT_BYTES) // 8)
