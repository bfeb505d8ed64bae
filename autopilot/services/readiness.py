"""Whether a service has the secrets and the sign-in that a call needs."""

from dataclasses import dataclass, replace

from autopilot.errors import NotReady
from autopilot.models import SignIn, WaitingFor
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth import tokens
from autopilot.services.personal import Caller, caller_of, for_person, stored_key
from autopilot.services.secrets import how_to_set, missing_secrets, unsendable, unsendable_secrets


@dataclass(frozen=True)
class Readiness:
    """Whether a backend can take a call now. `problem` tells the owner what to do if not."""

    waiting_for: WaitingFor | None = None  # SECRET, SIGN_IN, CREDENTIAL or REVIEW
    problem: str = ""
    secrets: tuple[str, ...] = ()  # The names of all that it needs, set or not.
    renewal_due: bool = False  # `renew` has work to do before the next claim.
    missing: tuple[str, ...] = ()  # The secrets that are not set,
    unsendable: tuple[str, ...] = ()  # and those that cannot be sent.
    cause: str = ""  # `problem` without its command, where a page has a button for that.

    @property
    def ready(self) -> bool:
        return self.waiting_for is None


def readiness_by_secrets(names: tuple[str, ...], *, keys: tuple[str, ...] = ()) -> Readiness:
    """For backends: ready if all these secrets are there. `keys` are those of them that go into requests."""
    try:
        if missing := missing_secrets(names):
            problem = f"The secret {', '.join(missing)} is not set. {how_to_set(missing)}"
            return Readiness(WaitingFor.SECRET, problem, names, missing=tuple(missing))
        if bad := unsendable_secrets(names, keys):
            return Readiness(WaitingFor.SECRET, unsendable(bad).message, names, unsendable=tuple(bad))
    except NotReady as error:
        return Readiness(WaitingFor.SECRET, error.message, names)
    return Readiness(secrets=names)


def endpoint_readiness(endpoint: Endpoint) -> Readiness:
    if endpoint.connection.per_person:
        return _personal_readiness(endpoint)
    readiness = _by_its_secrets(endpoint)
    if not (readiness.ready and endpoint.oauth):
        return readiness
    sign_in = tokens.sign_in_of(endpoint.oauth)
    if cause := tokens.problem_with(sign_in, endpoint):
        problem = tokens.sign_in_needed(cause, endpoint.oauth).message
        return replace(readiness, waiting_for=WaitingFor.SIGN_IN, problem=problem, cause=cause)
    return replace(readiness, renewal_due=tokens.is_due(sign_in, endpoint))


def personal_problem(caller: Caller, endpoint: Endpoint) -> str:
    """Why that person must add a credential or sign in, or an empty text. The endpoint is theirs."""
    if endpoint.oauth is None:
        return "" if stored_key(caller, endpoint) else "No key has been added."
    sign_in = SignIn.objects.filter(id=endpoint.oauth.sign_in).first()
    return tokens.problem_with(sign_in or SignIn(), endpoint)


def _by_its_secrets(endpoint: Endpoint) -> Readiness:
    return readiness_by_secrets(endpoint.connection.secret_names, keys=endpoint.connection.key_names)


def _personal_readiness(endpoint: Endpoint) -> Readiness:
    """Outside a call it tells only of what everyone needs, such as the OAuth client's secret."""
    caller = caller_of(endpoint)
    endpoint = for_person(endpoint, caller.person_id or "" if caller else "")
    readiness = _by_its_secrets(endpoint)
    if not (readiness.ready and caller):
        return readiness
    if problem := personal_problem(caller, endpoint):
        return replace(readiness, waiting_for=WaitingFor.CREDENTIAL, problem=problem)
    is_due = bool(endpoint.oauth) and tokens.is_due(tokens.sign_in_of(endpoint.client), endpoint)
    return replace(readiness, renewal_due=is_due)
