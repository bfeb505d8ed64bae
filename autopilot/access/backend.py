"""What the autopilot asks of whatever answers a capability."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import IO, Any, Protocol

from django.conf import settings
from django.utils.module_loading import import_string

from autopilot.errors import NotReady
from autopilot.models import Capability, Identity, Revision, WaitingFor
from autopilot.services.personal import calling_as
from autopilot.services.readiness import Readiness, readiness_by_secrets

__all__ = [
    "JSON",
    "Backend",
    "Output",
    "Preview",
    "Readiness",
    "backend_for",
    "readiness_by_secrets",
    "readiness_for",
    "readiness_of",
    "refusal_advice",
    "requester_id",
]

JSON = "application/json"

# During `send`, for a backend that keeps state between calls.
requester_id: ContextVar[str] = ContextVar("requester_id", default="")


@dataclass(frozen=True)
class Preview:
    """The exact request that a call would send, with credentials masked."""

    method: str
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str | None = None


@dataclass(frozen=True)
class Output:
    data: bytes = field(repr=False)
    media_type: str = JSON
    file: IO[bytes] | None = None  # From `invocations.files.sealed`. `data` describes it, as `file`.


class Backend(Protocol):
    """One instance serves every thread. `Revision.config` is whatever the backend published.

    It may have a `refusal_advice`, which the owner is shown beside a refused input.
    """

    def readiness(self, revision: Revision) -> Readiness:
        """Asked at every call, also inside transactions: quick, with no network and no writes."""

    def prepare(self, revision: Revision, tool_input: object) -> Any:
        """Check the input and build the call, with no network, secret or side effect.

        Raises InputRefused, or NotReady where the tool needs a review.
        """

    def preview(self, prepared: Any) -> Preview: ...

    def renew(self, revision: Revision) -> None:
        """Do what needs the network before the claim, such as an OAuth refresh. Only if `renewal_due`.

        Raises NotReady once `readiness` tells why calls must wait, or CallFailed to fail this call unsent.
        """

    def send(self, prepared: Any, timeout: float) -> Output:
        """Make the call once, within `timeout` seconds, with every credential redacted from the output.

        Raises NotSent or NotReady if nothing left, else EffectsUnknown or BadAnswer.
        """


@cache
def backend_for(kind: str) -> Backend:
    if kind not in settings.BNW_BACKENDS:
        raise NotReady(f"This node has no backend for tools of kind {kind}.")
    backend: Backend = import_string(settings.BNW_BACKENDS[kind])()
    return backend


def refusal_advice(kind: str) -> str | None:
    return getattr(backend_for(kind), "refusal_advice", None) if kind in settings.BNW_BACKENDS else None


def readiness_for(requester: Identity, tool: Capability, revision: Revision) -> Readiness:
    with calling_as(requester, tool):
        return readiness_of(revision)


def readiness_of(revision: Revision) -> Readiness:
    try:
        return backend_for(revision.kind).readiness(revision)
    except NotReady as error:
        return Readiness(WaitingFor.REVIEW, error.message)
