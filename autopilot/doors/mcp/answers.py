"""What an agent is told: the same JSON as structured content and as text, with the next step in `note`."""

from dataclasses import dataclass
from typing import Any

from autopilot.doors.mcp.aliases import Aliases
from autopilot.doors.mcp.outputs import Shown, View, shown_output
from autopilot.errors import BnwError
from autopilot.invocations.payloads import error_of
from autopilot.invocations.rights import credential_link
from autopilot.models import Invocation, State, WaitingFor
from autopilot.schemas import compact_json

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


def answer_about(invocation: Invocation, *, view: View, aliases: Aliases | None, joined: bool) -> Presented:
    content: dict[str, Any] = {"id": invocation.id, "tool": invocation.tool, "state": invocation.state}
    if invocation.provider_id:
        content["node"] = invocation.provider_id
    notes = [_joined(invocation)] if joined else []
    failed, whole, shown = False, True, Shown()
    if content["state"] == State.COMPLETED and invocation.purged:
        notes.append("Its output has since been purged.")
    elif content["state"] == State.COMPLETED:
        shown = shown_output(invocation, view)
        failed, whole = shown.failed, "output" in shown.fields
        notes += shown.notes
    elif reason := error_of(invocation):
        message = aliases.explain(reason["message"]) if aliases else reason["message"]
        content["error"], failed = {**reason, "message": message}, True
    else:
        content["waiting_for"] = invocation.waiting_for or None
        content["expires_at"] = invocation.expires_at.isoformat(timespec="seconds")
        notes.append(_pending(content["waiting_for"]))
        if link := credential_link(invocation):
            content["link"] = link
            notes.append("Give `link` to the person you work for. Never ask them for the credential itself.")
        whole = False
    if notes:
        content["note"] = " ".join(notes)
    content |= shown.fields  # After the note, for a client that keeps only the beginning.
    result = structured(content, is_error=failed)
    if shown.text_output and "output" in content:
        result["content"] = structured(content | {"output": shown.text_output})["content"]
    result["content"] += shown.blocks
    if invocation.result:
        result["_meta"] = {RESULT_KEY: invocation.result}
    return Presented(result, whole)


def _joined(invocation: Invocation) -> str:
    return (
        f"You made this same call at {invocation.created_at.isoformat(timespec='seconds')} and had not been "
        "given its outcome, so this answer is about that call, and no second one was made."
    )


def _pending(waiting_for: str | None) -> str:
    standing = f"waits for {WaitingFor(waiting_for).label}" if waiting_for else "is still running"
    return f"The call {standing}. Do not send it again: fetch its outcome with get_result and this id."
