"""Writing an invocation for a local requester, and telling whether it repeats an earlier one."""

from dataclasses import dataclass
from datetime import timedelta

from autopilot.access.policies import MAX_LIFETIME_SECONDS
from autopilot.crypto import envelopes
from autopilot.crypto.keys import Keys
from autopilot.crypto.sealing import Payload
from autopilot.errors import Conflict, Invalid
from autopilot.invocations.caps import check_input_size
from autopilot.invocations.delivery import call_to_join
from autopilot.invocations.payloads import request_digest, seal_input
from autopilot.invocations.restoring import refuse_forgotten_key
from autopilot.models import Invocation
from autopilot.models.invocations import InvocationQuerySet
from autopilot.queries import compiled
from autopilot.schemas import check_json, compact_json

DEFAULT_LIFETIME_SECONDS = 24 * 3600


@dataclass(frozen=True)
class CallOptions:
    idempotency_key: str | None = None
    expires_in: float | None = None
    # For doors that have no idempotency key: an identical call is this one again, until it is delivered.
    joinable: bool = False

    def __post_init__(self) -> None:
        key = self.idempotency_key
        if key is not None and not (0 < len(key) <= 255 and key.isprintable()):
            raise Invalid("An idempotency key has 1 to 255 printable characters.")
        if self.expires_in is not None and not 1 <= self.expires_in <= MAX_LIFETIME_SECONDS:
            raise Invalid(f"An invocation can live from 1 to {MAX_LIFETIME_SECONDS:,} seconds.")


def sign_request(
    invocation: Invocation, tool_input: object, options: CallOptions, *, signer: Keys, provider_id: str
) -> None:
    """Seal the input and sign the request of an unsaved invocation that names its requester and tool."""
    check_json(tool_input, what="The input")
    payload = Payload(compact_json(tool_input))
    check_input_size(invocation.requester, len(payload.data))
    by_policy = invocation.capability.expires_after if invocation.capability else None
    lifetime = options.expires_in or by_policy or DEFAULT_LIFETIME_SECONDS
    target = invocation.capability_id or invocation.remote_capability
    invocation.expires_at = invocation.created_at + timedelta(seconds=lifetime)
    invocation.idempotency_key, invocation.joinable = options.idempotency_key, options.joinable
    invocation.request_digest = request_digest(f"{provider_id}/{target}", tool_input)
    invocation.sealed_input = seal_input(invocation, payload)
    claims = {
        "id": invocation.id,
        "aud": provider_id,
        "capability": target,
        "input": payload.hash,
        "exp": int(invocation.expires_at.timestamp()),
    }
    if invocation.provider_id:
        claims["files"] = True  # This node can fetch an answer's file.
    invocation.envelope = envelopes.sign(signer, "invocation", claims)


def earlier_call(invocation: Invocation) -> Invocation | None:
    """The stored invocation that this unsaved one stands for, if any. Call inside `write()`."""
    if invocation.requester.is_another_node:
        refuse_replay(invocation.id)
    earlier: Invocation | None = None
    if invocation.idempotency_key is not None:
        earlier = next(iter(_with_key(invocation.requester_id, invocation.idempotency_key)), None)
        if earlier is None:
            refuse_forgotten_key(invocation.requester_id, invocation.idempotency_key)
        elif earlier.request_digest != invocation.request_digest:
            raise Conflict(
                f"This idempotency key belongs to invocation {earlier.id}, which has another tool or input.",
                code="idempotency_conflict",
            )
    elif invocation.joinable:
        earlier = call_to_join(invocation)
    return earlier


def refuse_replay(invocation_id: str) -> None:
    if Invocation.objects.filter(id=invocation_id).exists():
        raise Conflict("This invocation has already been submitted. Fetch its result.", code="replayed")


@compiled
def _with_key(requester: str, key: str) -> InvocationQuerySet:
    return Invocation.objects.filter(requester=requester, idempotency_key=key)
