"""Ending an invocation with its one signed result."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

from django.utils import timezone

from autopilot.access.backend import Output
from autopilot.access.contract import TEXT
from autopilot.crypto import envelopes
from autopilot.crypto.sealing import Payload
from autopilot.errors import NotSent
from autopilot.invocations.commits import commit
from autopilot.invocations.outcomes import status_fields
from autopilot.invocations.payloads import seal_answer
from autopilot.invocations.traces import export_trace
from autopilot.models import Invocation, State
from autopilot.models.rules import Spending
from autopilot.people.node import node_keys
from autopilot.queries import update
from autopilot.runtime import runtime
from autopilot.store import after_commit
from autopilot.text import shorten

logger = logging.getLogger(__name__)

MAX_REASON_LENGTH = 2000


@dataclass(frozen=True)
class Outcome:
    state: State
    answer: Output  # The output, or else the reason.
    error_code: str = ""
    by_hand: bool = False

    @classmethod
    def error(cls, state: State, code: str, reason: str, *, by_hand: bool = False) -> Self:
        data = shorten(reason, MAX_REASON_LENGTH).encode(errors="replace")
        return cls(state, Output(data, TEXT), code, by_hand)


def signed_result(invocation: Invocation, outcome: Outcome) -> dict[str, Any]:
    """The fields that make `invocation` finished."""
    answer = Payload(outcome.answer.data)
    claims = {
        "sub": invocation.requester_id,
        "invocation": invocation.id,
        "request": envelopes.digest(invocation.envelope),
        "descriptor": invocation.revision_id,
        "grant": envelopes.digest(invocation.grant) if invocation.grant else None,
        "started": int(invocation.started_at.timestamp()) if invocation.started_at else None,
        "state": outcome.state,
        "error": outcome.error_code or None,
        "answer": answer.hash,
        "media_type": outcome.answer.media_type,
        "by_hand": outcome.by_hand,
    }
    if invocation.decided_by and (outcome.by_hand or invocation.approved_revision == invocation.revision_id):
        claims["decided_by"] = invocation.decided_by.partition(" (")[0]  # Without the door.
    if outcome.answer.file:
        claims["file"] = True
    return {
        "state": outcome.state,
        "waiting_for": "",
        "finished_at": timezone.now(),
        "error_code": outcome.error_code,
        "media_type": outcome.answer.media_type,
        "result": envelopes.sign(node_keys(), "result", claims),
        "sealed_answer": seal_answer(invocation, answer),
        **(status_fields(answer.data) if outcome.state == State.COMPLETED else {}),
    }


def finish(invocation: Invocation, outcome: Outcome) -> bool:
    """End it, unless it has left the state that the caller saw it in. Then nothing changes."""
    return store_result(invocation, signed_result(invocation, outcome), [invocation.state])


def store_result(invocation: Invocation, fields: dict[str, Any], from_states: Collection[str]) -> bool:
    def step() -> bool:
        if not update(invocation, fields, state=from_states):
            return False
        if invocation.rules_version and fields["error_code"] == NotSent.code:
            Spending.objects.filter(invocation=invocation.id).delete()
        after_commit(lambda: announce(invocation, fields))
        return True

    return commit(step)


def announce(invocation: Invocation, fields: dict[str, Any]) -> None:
    # Only after the commit: a failed write must leave the object as it was, for the next try.
    vars(invocation).update(fields)
    runtime().wake(invocation)
    export_trace(invocation)
    logger.info(
        "invocation %s %s %s %s", invocation.id, invocation.tool, invocation.state, invocation.error_code
    )
