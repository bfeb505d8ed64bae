"""Invocations as text for a terminal."""

from typing import Any

from autopilot.current import Current
from autopilot.doors.cli.output import Printout, pretty
from autopilot.invocations.decisions import what_it_needs
from autopilot.invocations.files import has_file
from autopilot.invocations.outcomes import OUTCOMES, outcome_in_words
from autopilot.invocations.payloads import error_of
from autopilot.invocations.presenting import advised_as_json, when_to_retry
from autopilot.models import Invocation, State, WaitingFor
from autopilot.schemas import compact_json
from autopilot.text import plural, visible


def invocation_answer(invocation: Invocation, *, fails_with_it: bool = False) -> Printout:
    """With `fails_with_it`, a call that ended badly makes the command exit with 1."""
    data = advised_as_json(invocation)
    short_id = invocation.id[:12]
    trouble = f"  ({outcome_in_words(invocation)})" if invocation.answered_error else ""
    lines = [f"{invocation.id}  {invocation.tool}  {invocation.state}{trouble}"]
    hint = f"Follow it: bnw invoke show {short_id} --wait 60"
    if invocation.is_finished:
        lines.append(_outcome(data))
        is_completed = invocation.state == State.COMPLETED
        hint = f"Its evidence: bnw invoke receipt {short_id}" if is_completed else data["advice"] or ""
        if has_file(invocation):
            hint = f"Save its file: bnw invoke show {short_id} -o FILE"
        hint = when_to_retry(invocation) or hint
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
    lines += [f"  {visible(request[key])}" for key in ("needs", "verdict") if request[key]]
    if request["repeated"]:
        lines.append(f"  {_repeats(request['repeated'])}: the same tool and input, within the last day.")
    if request["input_omitted"]:
        lines.append(f"  Its input is large. Read it: bnw provider queue {request['id'][:12]}")
    else:
        # Indenting can make deep JSON a hundred times larger.
        compact = compact_json(request["input"]).decode()
        lines += ["  Input:", *_quoted(pretty(request["input"]) if len(compact) <= 4096 else compact)]
    for name, text in request["decoded"].items():
        lines += [f"  {visible(name)} is base64 of:", *_quoted(text)]
    if sent := request["request"]:
        headers = [f"{name}: {value}" for name, value in sent["headers"].items()]
        body = ["", sent["body"]] if sent["body"] else []
        lines += ["  Would send:", *_quoted("\n".join([f"{sent['method']} {sent['url']}", *headers, *body]))]
    return "\n".join(lines)


def group_text(group: dict[str, Any], requests: dict[str, dict[str, Any]]) -> str:
    """One requester's requests for one tool: what they have in common, and then a line for each."""
    shown = [requests[row["id"]] for row in group["rows"]]
    if group["count"] == 1:
        return request_text(shown[0])
    first = shown[0]
    lines = [
        f"{group['tool']} [{first['letter']}]  {plural(group['count'], 'request')} "
        f"from {first['requester_name']} ({first['requester_role']})"
    ]
    if group["common"]:
        lines += ["  In common:", *(f"  | {visible(each)}" for each in group["common"])]
    runnable = []
    for row, request in zip(group["rows"], shown, strict=True):
        notes = [] if request["outcome"] == WaitingFor.PROVIDER else [OUTCOMES[request["outcome"]]]
        if not row["whole"]:
            notes.append(f"Only its start. Read it: bnw provider queue {row['id'][:12]}")
        elif not notes:
            runnable.append(row["id"][:12])
        if request["verdict"]:
            notes.append(visible(request["verdict"]))
        if request["repeated"]:
            notes.append(_repeats(request["repeated"]))
        lines.append(f"  {row['id'][:12]} | {visible(', '.join(row['differs']))}".rstrip())
        lines += [f"    {note}" for note in notes]
    narrowed = f"--requester {group['requester'][:12]} --tool {group['tool']}"
    if left_out := group["count"] - len(shown):
        lines.append(f"  {left_out:,} more: bnw provider queue {narrowed} --limit {group['count']}")
    if runnable:
        lines.append(f"  Run these: bnw provider run {' '.join(runnable)} --revision {first['revision']}")
    return "\n".join([*lines, f"  Decline all: bnw provider decline {narrowed} --reason WHY"])


def current_text(current: Current) -> str:
    lines = [f"GET {current.url}  {outcome_in_words(current.read)}"]
    if current.changes is None:
        error = error_of(current.read)
        return "\n".join([*lines, *_quoted(error["message"] if error else pretty(current.thing))])
    lines.append(
        "  Would change:" if current.changes else "  It would change none of the fields that it sends."
    )
    for change in current.changes:
        lines += [f"  - {visible(str(change.now))}"] if change.now else []
        lines.append(f"  + {visible(str(change.after))}")
    if current.left_out:
        lines.append(f"  Not sent, and a PUT may erase them: {visible(', '.join(current.left_out))}")
    return "\n".join(lines)


def _repeats(twin: dict[str, Any]) -> str:
    outcome = f"{OUTCOMES[twin['outcome']]} {twin['status'] or ''}".strip()
    return f"REPEATS {twin['id'][:12]} ({twin['requester_name']}'s, {outcome})"


def _outcome(data: dict[str, Any]) -> str:
    if data["error"]:
        return f"{data['error']['code']}: {data['error']['message']}"
    if data["purged"]:
        return "Its output was purged."
    return data["output"] if isinstance(data["output"], str) else pretty(data["output"])


def _quoted(text: str) -> list[str]:
    return [f"  | {visible(line)}" for line in text.replace("\r\n", "\n").split("\n")]
