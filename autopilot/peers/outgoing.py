"""Calling another node's tool, and bringing its result home."""

import logging
import time
from datetime import timedelta
from typing import Any

from django.utils import timezone

from autopilot.access.backend import JSON
from autopilot.access.contract import BINARY, TEXT
from autopilot.access.lookup import is_name
from autopilot.access.node import node_keys, owner
from autopilot.crypto import envelopes
from autopilot.crypto.keys import decode_base64url
from autopilot.crypto.receipts import assemble, verify_receipt
from autopilot.errors import BadEvidence, BnwError, CallFailed, EffectsUnknown, Invalid, NotSent
from autopilot.invocations.caps import check_room
from autopilot.invocations.drafts import CallOptions, earlier_twin, fill_in
from autopilot.invocations.payloads import unseal_answer
from autopilot.invocations.reading import reload
from autopilot.invocations.results import Outcome, signed_result, store_result
from autopilot.models import UNFINISHED, Identity, Invocation, State, WaitingFor
from autopilot.models.invocations import InvocationQuerySet
from autopilot.peers.client import PeerRefused, ask, is_code, post
from autopilot.peers.protocol import FRESH_SECONDS
from autopilot.queries import compiled
from autopilot.runtime.waiters import waiters
from autopilot.schemas import read_signed_json
from autopilot.store import write

logger = logging.getLogger(__name__)

_OUTPUT_NESTING = 100  # A backend wraps an answer that may itself be as deep as any input.
GIVE_UP_AFTER = timedelta(days=30)  # Counted from the invocation's expiry.


def submit_to(
    node: Identity, requester: Identity, capability: str, tool_input: object, options: CallOptions
) -> Invocation:
    """The other node sees this node as the requester, whichever of its agents asked."""
    if not node.url:
        raise Invalid(f"No address is known for {node}. Add it again, from its address or with --url.")
    if not is_name(capability):
        raise Invalid("Name the other node's tool by its name or id.")
    invocation = Invocation(requester=requester, provider=node, remote_capability=capability, tool=capability)
    invocation.state, invocation.waiting_for = State.WAITING, WaitingFor.DELIVERY
    fill_in(invocation, tool_input, options, signer=node_keys(), provider_id=node.id)
    # Stored before it is sent, so that the result can be fetched whatever happens to this process.
    with write():
        if earlier := earlier_twin(invocation):
            return earlier
        check_room(requester, stays_pending=True)
        invocation.save(force_insert=True)
    try:
        _take_status(invocation, _deliver(invocation))
    except NotSent as error:
        _end_here(invocation, State.FAILED, error)
    except PeerRefused as error:
        _end_if_refused_for_good(invocation, error)
    except (CallFailed, BadEvidence, Invalid) as error:
        logger.warning("invocation %s may not have arrived: %s", invocation.id, error.message)
    return reload(invocation)


def fetch_result(invocation: Invocation) -> Invocation:
    """Ask its provider where an outgoing invocation stands. Raises CallFailed if it does not say."""
    try:
        _take_status(invocation, _ask_about(invocation, "fetch"))
    except PeerRefused as refusal:
        if refusal.code == "unknown_invocation" and invocation.waiting_for == WaitingFor.DELIVERY:
            _deliver_again(invocation)
        elif refusal.code in ("unknown_invocation", "forgotten"):
            _end_here(invocation, State.FAILED, EffectsUnknown(refusal.message))
        else:
            raise
    return reload(invocation)


def cancel_there(invocation: Invocation) -> Invocation:
    _take_status(invocation, _ask_about(invocation, "cancel"))
    return reload(invocation)


class Courier:
    """Fetches outstanding results: often while a call is young or someone waits for it, then less so."""

    def __init__(self) -> None:
        self._asked_at: dict[str, float] = {}
        self._silent_until: dict[str, float] = {}

    def make_round(self) -> None:
        before, self._asked_at = self._asked_at, {}
        watched = set(waiters.watched())
        for invocation in _outstanding():
            age = (timezone.now() - invocation.created_at).total_seconds()
            pause = min(age / 10, 1 if invocation.id in watched else 60)
            asked_at = self._asked_at[invocation.id] = before.get(invocation.id, -pause)
            # The submitter makes the first delivery, and should have it to itself.
            first_try = invocation.waiting_for == WaitingFor.DELIVERY and age < 2
            if not first_try and time.monotonic() - asked_at >= pause:
                self._ask(invocation)
                self._asked_at[invocation.id] = time.monotonic()

    def _ask(self, invocation: Invocation) -> None:
        node_id = str(invocation.provider_id)
        started = time.monotonic()
        if started < self._silent_until.get(node_id, 0):
            return
        try:
            fetch_result(invocation)
        except BnwError as error:
            logger.warning("invocation %s: no news: %s", invocation.id, error.message)
            # A node that is slow to fail must not take the courier's time from the others.
            self._silent_until[node_id] = time.monotonic() + 2 + 10 * (time.monotonic() - started)
            if timezone.now() > invocation.expires_at + GIVE_UP_AFTER:
                _end_here(invocation, State.FAILED, EffectsUnknown(f"{invocation.provider} never answered."))


@compiled
def _outstanding() -> InvocationQuerySet:
    return Invocation.objects.outgoing().filter(state__in=UNFINISHED).defer("sealed_input", "sealed_answer")


def _provider(invocation: Invocation) -> Identity:
    assert invocation.provider is not None
    return invocation.provider


def _signed_at(invocation: Invocation) -> int:
    return int(envelopes.peek(invocation.envelope, "invocation")["iat"])


def _ask_about(invocation: Invocation, kind: str) -> dict[str, Any]:
    return ask(_provider(invocation), kind, invocation=invocation.id, signed_at=_signed_at(invocation))


def _deliver(invocation: Invocation) -> dict[str, Any]:
    return post(_provider(invocation), "invocation", invocation.envelope, bytes(invocation.sealed_input))


def _deliver_again(invocation: Invocation) -> None:
    """The same envelope is safe to send twice: its id is accepted once."""
    if time.time() > _signed_at(invocation) + 2 * FRESH_SECONDS:
        _end_here(invocation, State.FAILED, NotSent(f"The request never reached {invocation.provider}."))
        return
    try:
        _take_status(invocation, _deliver(invocation))
    except PeerRefused as error:
        # The first copy may still be on its way and be taken, so this refusal is not the last word.
        logger.warning("invocation %s: %s", invocation.id, error.message)


def _end_if_refused_for_good(invocation: Invocation, refusal: PeerRefused) -> None:
    if refusal.code == "forgotten":
        _end_here(invocation, State.FAILED, EffectsUnknown(refusal.message))
    # After these two the provider has the invocation, or may have: the next fetch tells.
    elif refusal.code not in ("replayed", "database_unavailable"):
        _end_here(invocation, State.REJECTED, refusal)


def _end_here(invocation: Invocation, state: State, error: BnwError) -> None:
    """With this node's own signature, since the provider gave none."""
    outcome = Outcome.error(state, error.code, error.message)
    store_result(invocation, signed_result(invocation, outcome), UNFINISHED)


def _take_status(invocation: Invocation, status: dict[str, Any]) -> None:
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
    try:
        sealed = decode_base64url(status["answer"] or "")
    except ValueError:
        raise BadEvidence("The sealed answer is not base64url.") from None
    answer = unseal_answer(Invocation(id=invocation.id, sealed_answer=sealed)) if sealed else None
    chain = verify_receipt(
        assemble(
            provider=_provider(invocation).card,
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
    }
