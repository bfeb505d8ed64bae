"""What an agent is told: the same JSON as structured content and as text, with the next step in `note`."""

from dataclasses import dataclass
from typing import Any

from autopilot.doors.mcp.aliases import Aliases
from autopilot.doors.mcp.files import file_as_body, file_note, image_blocks
from autopilot.doors.mcp.selection import Selection
from autopilot.errors import BnwError, Invalid, TooLarge
from autopilot.invocations.files import has_file
from autopilot.invocations.payloads import error_of, output_of
from autopilot.models import Invocation, State, WaitingFor
from autopilot.schemas import check_json, compact_json
from autopilot.text import shorten, size_in_words

MAX_OUTPUT_BYTES = 2 << 20
RESULT_KEY = "bnw/result"

Result = dict[str, Any]


@dataclass(frozen=True)
class Presented:
    result: Result
    gives_outcome: bool


def structured(content: dict[str, Any], *, is_error: bool = False) -> Result:
    text = compact_json(content).decode(errors="replace")
    return {"content": [{"type": "text", "text": text}], "structuredContent": content, "isError": is_error}


def refusal(error: BnwError) -> Result:
    return structured({"error": error.as_json()}, is_error=True)


def answer_about(
    invocation: Invocation, *, selection: Selection | None, aliases: Aliases | None, joined: bool
) -> Presented:
    content: dict[str, Any] = {"id": invocation.id, "tool": invocation.tool, "state": invocation.state}
    if invocation.provider_id:
        content["node"] = invocation.provider_id
    notes = [_joined(invocation)] if joined else []
    failed, whole, images = False, True, []
    if content["state"] == State.COMPLETED and invocation.purged:
        notes.append("Its output has since been purged.")
    elif content["state"] == State.COMPLETED:
        output = output_of(invocation)
        failed = _reports_failure(output)
        notes += _own_note(output)
        size = len(invocation.sealed_answer)
        try:
            if isinstance(output, dict) and output.get("body") is None and has_file(invocation):
                if selection is None:
                    notes.append(file_note(invocation))
                    images = image_blocks(invocation)
                elif selection.may_read("body"):
                    output["body"], size = file_as_body(invocation, output)
            content["output"] = _part_of(output, selection, size)
        except BnwError as error:
            content["outline"], whole = _outline(output, depth=3), False
            notes.append(f"The call ran. {error.message} Use get_result with this id and a `select`.")
    elif reason := error_of(invocation):
        message = aliases.explain(reason["message"]) if aliases else reason["message"]
        content["error"], failed = {**reason, "message": message}, True
    else:
        content["waiting_for"] = invocation.waiting_for or None
        content["expires_at"] = invocation.expires_at.isoformat(timespec="seconds")
        notes.append(_pending(content["waiting_for"]))
        whole = False
    if notes:
        content["note"] = " ".join(notes)
    result = structured(content, is_error=failed)
    result["content"] += images
    if invocation.result:
        result["_meta"] = {RESULT_KEY: invocation.result}
    return Presented(result, whole)


def _part_of(output: object, selection: Selection | None, whole_size: int) -> object:
    if selection:
        output = selection.of(output, whole_size)
        try:
            check_json(output, what="What `select` gives")
        except Invalid as error:
            raise Invalid(error.message, code="bad_select") from None
    if (selection or whole_size > MAX_OUTPUT_BYTES // 2) and len(compact_json(output)) > MAX_OUTPUT_BYTES:
        raise TooLarge(f"Its output is over the {size_in_words(MAX_OUTPUT_BYTES)} that one answer can hold.")
    return output


def _reports_failure(output: object) -> bool:
    """The call completed, but the API or MCP server behind it said no."""
    match output:
        case {"status": int(status), "headers": dict(), "body": _}:
            return status >= 400
        case {"isError": True}:
            return True
    return False


def _own_note(output: object) -> list[str]:
    """Repeated where an agent looks for it, and where `select` cannot hide it."""
    match output:
        case {"status": int(), "headers": dict(), "note": str(note)}:
            return [shorten(note, 500)]
    return []


def _outline(value: object, depth: int) -> object:
    """Enough of its shape to write an expression for."""
    if isinstance(value, dict) and depth:
        return {shorten(key, 60): _outline(value[key], depth - 1) for key in list(value)[:20]}
    if isinstance(value, list):
        return [*(_outline(first, depth - 1) for first in value[:1] if depth), f"… {len(value):,} in all"]
    if isinstance(value, str):
        return shorten(value, 60)
    return "{…}" if isinstance(value, dict) else value


def _joined(invocation: Invocation) -> str:
    return (
        f"You made this same call at {invocation.created_at.isoformat(timespec='seconds')} and had not been "
        "given its outcome, so this answer is about that call, and no second one was made."
    )


def _pending(waiting_for: str | None) -> str:
    standing = f"waits for {WaitingFor(waiting_for).label}" if waiting_for else "is still running"
    return f"The call {standing}. Do not send it again: fetch its outcome with get_result and this id."
