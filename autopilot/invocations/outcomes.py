"""Where a call stands, in the owner's words. Finer than its state, where an API's error is `completed`."""

import re
from typing import Any

from django.db.models import Q

from autopilot.errors import BnwError
from autopilot.invocations.payloads import unseal_answer
from autopilot.models import PENDING, Invocation, State, WaitingFor
from autopilot.node_settings import get_setting, put_setting
from autopilot.store import write

API_ERROR, DECLINED, ELSEWHERE = "api_error", "declined", "elsewhere"
OUTCOMES: dict[str, str] = {
    WaitingFor.PROVIDER.value: "Waits for you",
    WaitingFor.AUTHORIZATION.value: "Needs a grant",
    WaitingFor.SECRET.value: "Needs a secret",
    WaitingFor.SIGN_IN.value: "Needs a sign-in",
    WaitingFor.CREDENTIAL.value: "Needs a credential",
    WaitingFor.REVIEW.value: "Needs a review",
    WaitingFor.HOURLY_LIMIT.value: "At the hourly limit",
    WaitingFor.SLOT.value: "About to run",
    ELSEWHERE: "Waits at another node",
    State.RUNNING.value: "Running",
    State.COMPLETED.value: "Completed",
    API_ERROR: "API error",
    State.FAILED.value: "Failed",
    DECLINED: "Declined",
    State.REJECTED.value: "Rejected",
    State.EXPIRED.value: "Expired",
    State.CANCELLED.value: "Cancelled",
}
_NEEDS: dict[str, str] = {
    WaitingFor.PROVIDER: "your approval",
    WaitingFor.AUTHORIZATION: "a grant from you",
    WaitingFor.SECRET: "you to set a secret",
    WaitingFor.SIGN_IN: "you to sign in to the API",
    WaitingFor.REVIEW: "you to review the tool",
}

# Every node writes a REST tool's status first and an MCP tool's flag last, so no output need be parsed.
_STATUS = re.compile(rb'\{"status":([1-9]\d\d),"headers":')
_TOOL_ERROR = b'"isError":true}'
_UNREAD_UNTIL = "statuses_unread_until"  # Set by the migration that added the columns.
_BATCH = 200


def status_fields(output: bytes) -> dict[str, Any]:
    """What the API itself said of a completed call."""
    found = _STATUS.match(output)
    status = int(found[1]) if found else None
    return {"status": status, "answered_error": status >= 400 if status else output.endswith(_TOOL_ERROR)}


def outcome_of(invocation: Invocation) -> str:
    if invocation.is_pending:
        return ELSEWHERE if invocation.provider_id else invocation.waiting_for
    if invocation.answered_error:
        return API_ERROR
    return DECLINED if invocation.error_code == DECLINED else invocation.state


def outcome_in_words(invocation: Invocation) -> str:
    words = OUTCOMES[outcome_of(invocation)]
    return f"{words} {invocation.status}" if (invocation.status or 0) >= 300 else words


def awaited(invocation: Invocation) -> str:
    """What a pending call waits for. Its provider is the reader, unless it went to another node."""
    own = None if invocation.provider_id else _NEEDS.get(invocation.waiting_for)
    return own or invocation.get_waiting_for_display()


def having_outcome(outcome: str) -> Q:
    """Each put so that an index gives the newest first."""
    if outcome == ELSEWHERE:
        return Q(state__in=PENDING, provider__isnull=False)
    if outcome in WaitingFor.values:
        return Q(state__in=PENDING, waiting_for=outcome, provider=None)
    if outcome == API_ERROR:
        return Q(answered_error=True)
    if outcome == State.COMPLETED:
        return ~Q(state__in=set(State) - {State.COMPLETED}) & ~Q(answered_error=True)
    if outcome == State.RUNNING:
        return Q(state=outcome)
    if outcome == DECLINED:
        return Q(state=State.REJECTED, error_code__gt="", error_code=DECLINED)
    return Q(state=outcome, error_code__gt="") & ~Q(error_code=DECLINED)


def read_old_statuses() -> None:
    """An earlier release kept the status only inside the sealed output. Reads a batch, the newest first."""
    if (until := get_setting(_UNREAD_UNTIL)) is None:
        return
    older = Invocation.objects.filter(created_at__lte=until).order_by("-created_at")
    batch = list(older.values_list("id", "created_at", "state", "purged")[:_BATCH])
    read = {
        id: _stored_status(id) for id, _, state, purged in batch if state == State.COMPLETED and not purged
    }
    with write():
        for id, fields in read.items():
            Invocation.objects.filter(id=id).update(**fields)
        put_setting(_UNREAD_UNTIL, batch[-1][1].isoformat() if len(batch) == _BATCH else None)


def _stored_status(id: str) -> dict[str, Any]:
    try:
        return status_fields(unseal_answer(Invocation.objects.only("sealed_answer").get(id=id)).data)
    except BnwError:  # Purged just now, or damaged.
        return status_fields(b"")
