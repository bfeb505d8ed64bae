"""Whether a service has the secrets and the sign-in that a call needs."""

from dataclasses import dataclass, replace

from autopilot.errors import NotReady
from autopilot.models import WaitingFor
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth import tokens
from autopilot.services.secrets import missing_secrets


@dataclass(frozen=True)
class Readiness:
    """Whether a backend can take a call now. `problem` tells the owner what to do if not."""

    waiting_for: WaitingFor | None = None  # SECRET, SIGN_IN or REVIEW
    problem: str = ""
    secrets: tuple[str, ...] = ()  # The names of all that it needs, set or not.
    renewal_due: bool = False  # `renew` has work to do before the next claim.

    @property
    def ready(self) -> bool:
        return self.waiting_for is None


def readiness_by_secrets(names: tuple[str, ...]) -> Readiness:
    """For backends: ready if all these secrets are there."""
    try:
        missing = missing_secrets(names)
    except NotReady as error:
        return Readiness(WaitingFor.SECRET, error.message, names)
    if missing:
        commands = " and ".join(f"`bnw provider secret set {name}`" for name in missing)
        return Readiness(
            WaitingFor.SECRET, f"The secret {', '.join(missing)} is not set. Run {commands}.", names
        )
    return Readiness(secrets=names)


def endpoint_readiness(endpoint: Endpoint) -> Readiness:
    readiness = readiness_by_secrets(endpoint.connection.secret_names)
    if not (readiness.ready and endpoint.oauth):
        return readiness
    sign_in = tokens.sign_in_of(endpoint.oauth)
    if problem := tokens.problem_with(sign_in, endpoint):
        advice = tokens.sign_in_needed(problem, endpoint.oauth).message
        return replace(readiness, waiting_for=WaitingFor.SIGN_IN, problem=advice)
    return replace(readiness, renewal_due=tokens.is_due(sign_in, endpoint))
