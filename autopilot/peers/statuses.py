"""Checking and storing what a provider says of one of our invocations."""

from typing import Any

from django.utils import timezone

from autopilot.access.backend import JSON
from autopilot.access.contract import BINARY, TEXT
from autopilot.crypto.keys import decode_base64url
from autopilot.crypto.receipts import assemble, verify_receipt
from autopilot.errors import BadEvidence
from autopilot.invocations.outcomes import status_fields
from autopilot.invocations.payloads import unseal_answer
from autopilot.invocations.results import store_result
from autopilot.lookup import is_name
from autopilot.models import UNFINISHED, Invocation, State, WaitingFor
from autopilot.peers.client import is_code
from autopilot.people.node import owner
from autopilot.schemas import read_signed_json
from autopilot.store import write

_OUTPUT_NESTING = 100  # A backend wraps an answer that may itself be as deep as any input.


def take_status(invocation: Invocation, status: dict[str, Any]) -> None:
    match status:
        case {"result": str(), "descriptor": str(), "grant": str() | None, "answer": str() | None}:
            store_result(invocation, _verified_result(invocation, status), UNFINISHED)
        case {"state": str(state), "waiting_for": reason} if state in UNFINISHED:
            waiting_for = reason if reason in WaitingFor.values and reason != WaitingFor.DELIVERY else ""
            if (state, waiting_for) != (invocation.state, invocation.waiting_for):
                with write():
                    unfinished = Invocation.objects.filter(id=invocation.id, state__in=UNFINISHED)
                    unfinished.update(state=state, waiting_for=waiting_for)
        case _:
            raise BadEvidence(f"{invocation.provider} did not say where the invocation stands.")


def _verified_result(invocation: Invocation, status: dict[str, Any]) -> dict[str, Any]:
    assert invocation.provider is not None
    try:
        sealed = decode_base64url(status["answer"] or "")
    except ValueError:
        raise BadEvidence("The sealed answer is not base64url.") from None
    answer = unseal_answer(Invocation(id=invocation.id, sealed_answer=sealed)) if sealed else None
    chain = verify_receipt(
        assemble(
            provider=invocation.provider.card,
            requester=owner().card,
            descriptor=status["descriptor"],
            grant=status["grant"],
            invocation=invocation.envelope,
            result=status["result"],
            input_payload=None,
            answer=answer,
        )
    )
    state, code, media_type = (chain.result.get(name) for name in ("state", "error", "media_type"))
    well_formed = (
        code is None and media_type in (JSON, TEXT, BINARY)
        if state == State.COMPLETED
        else state in State.values and state not in UNFINISHED and is_code(code) and media_type == TEXT
    )
    if not well_formed:
        raise BadEvidence("The result's state, error or media type is not one that this node knows.")
    if answer and media_type == JSON:
        read_signed_json(answer.data, what="The output", nesting=_OUTPUT_NESTING)
    tool = str(chain.descriptor.get("tool"))
    return {
        "state": state,
        "waiting_for": "",
        "finished_at": timezone.now(),
        "error_code": code or "",
        "media_type": media_type,
        "tool": tool if is_name(tool) else invocation.tool,
        "remote_descriptor": status["descriptor"],
        "grant": status["grant"] or "",
        "result": status["result"],
        "sealed_answer": sealed,
        "purged": answer is None,
        **(status_fields(answer.data) if answer and state == State.COMPLETED else {}),
    }
