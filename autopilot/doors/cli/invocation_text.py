"""Invocations as text for a terminal."""

from typing import Any

from autopilot.doors.cli.output import Printout, pretty
from autopilot.invocations.decisions import what_it_needs
from autopilot.invocations.files import has_file
from autopilot.invocations.presenting import advised_as_json
from autopilot.models import Invocation, State, WaitingFor
from autopilot.schemas import compact_json
from autopilot.text import visible


def invocation_answer(invocation: Invocation, *, fails_with_it: bool = False) -> Printout:
    """With `fails_with_it`, a call that ended badly makes the command exit with 1."""
    data = advised_as_json(invocation)
    short_id = invocation.id[:12]
    lines = [f"{invocation.id}  {invocation.tool}  {invocation.state}"]
    hint = f"Follow it: bnw invoke show {short_id} --wait 60"
    if invocation.is_finished:
        lines.append(_outcome(data))
        is_completed = invocation.state == State.COMPLETED
        hint = f"Its evidence: bnw invoke receipt {short_id}" if is_completed else data["advice"] or ""
        if has_file(invocation):
            hint = f"Save its file: bnw invoke show {short_id} -o FILE"
    elif invocation.is_pending:
        lines.append(what_it_needs(invocation))
        if invocation.waiting_for == WaitingFor.PROVIDER and not invocation.provider_id:
            hint = f"Read it with `bnw provider queue`, then: bnw provider run {short_id}"
    return Printout(
        data, "\n".join(lines), hint, exit_code=int(fails_with_it and bool(invocation.error_code))
    )


def request_text(request: dict[str, Any]) -> str:
    """One entry of the queue. What a requester wrote stands behind a bar, so it cannot pose as ours."""
    asked_at = request["created_at"][:19].replace("T", " ")
    lines = [
        f"{request['id']}  {request['tool']} [{request['letter']}]  {request['state']}",
        f"  From {request['requester_name']} ({request['requester_role']}), at {asked_at} UTC",
    ]
    if request["needs"]:
        lines.append(f"  {request['needs']}")
    if request["repeats"]:
        lines.append(f"  REPEATS {request['repeats'][:12]}: the same tool and input, within the last day.")
    if request["input_omitted"]:
        lines.append(f"  Its input is large. Read it: bnw provider queue {request['id'][:12]}")
    else:
        # Indenting can make deep JSON a hundred times larger.
        compact = compact_json(request["input"]).decode()
        lines += ["  Input:", *_quoted(pretty(request["input"]) if len(compact) <= 4096 else compact)]
    if sent := request["request"]:
        headers = [f"{name}: {value}" for name, value in sent["headers"].items()]
        body = ["", sent["body"]] if sent["body"] else []
        lines += ["  Would send:", *_quoted("\n".join([f"{sent['method']} {sent['url']}", *headers, *body]))]
    return "\n".join(lines)


def _outcome(data: dict[str, Any]) -> str:
    if data["error"]:
        return f"{data['error']['code']}: {data['error']['message']}"
    if data["purged"]:
        return "Its output was purged."
    return data["output"] if isinstance(data["output"], str) else pretty(data["output"])


def _quoted(text: str) -> list[str]:
    return [f"  | {visible(line)}" for line in text.replace("\r\n", "\n").split("\n")]
