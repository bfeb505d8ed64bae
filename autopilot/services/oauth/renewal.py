"""Getting a fresh access token, once, however many threads, processes and machines need it.

The lock only makes the others wait quietly. What keeps a refresh token from being spent twice is the
turn taken in the database before the request, which holds even if the lock is lost.
"""

import time
from datetime import timedelta

from django.utils import timezone

from autopilot.errors import BnwError, NotSent, Unavailable
from autopilot.models.sign_ins import SignIn
from autopilot.people import audit
from autopilot.runtime import runtime
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth import tokens
from autopilot.services.oauth.answers import Refused
from autopilot.services.oauth.client import LOGIN, PASSWORD, OAuthClient
from autopilot.services.oauth.grants import Granted, obtain_tokens
from autopilot.services.oauth.issuer import CLIENT_ERRORS, EXCHANGE_SECONDS
from autopilot.services.personal import as_used
from autopilot.store import write
from autopilot.terms_version import terms_changed

_STORE_PATIENCE_SECONDS = 20
# Outlasts the exchange and the wait to store its answer. After this, a turn's holder is taken for dead.
TURN_SECONDS = EXCHANGE_SECONDS + _STORE_PATIENCE_SECONDS
_POLL_SECONDS = 0.05
# OAuth's word for a refresh token that is no good, and those of GitHub, Slack and others.
_DEAD_GRANT = {
    "invalid_grant",
    "bad_refresh_token",
    "invalid_refresh_token",
    "token_revoked",
    "token_expired",
}
_BAD_REQUEST = {
    "invalid_request",
    "invalid_scope",
    "invalid_target",
    "unsupported_grant_type",
    "access_denied",
}


def renew(endpoint: Endpoint) -> None:
    """Leave a usable token in the database. Raises NotReady if the owner must act, else NotSent."""
    endpoint = as_used(endpoint)
    client = endpoint.client
    arrival = tokens.sign_in_of(client)
    # A renewal that is under way, or begins while we wait, speaks for us too.
    settled_turn = arrival.turn - _is_renewing(arrival)
    try:
        with runtime().lock(f"oauth:{client.sign_in}", seconds=TURN_SECONDS):
            _renew(endpoint, client, settled_turn)
    except Unavailable:
        # Redis is down or the holder is stuck: the turn alone will do.
        _renew(endpoint, client, settled_turn)


def _renew(endpoint: Endpoint, client: OAuthClient, settled_turn: int) -> None:
    while True:
        while _is_renewing(tokens.sign_in_of(client)):
            time.sleep(_POLL_SECONDS)
        with write():
            sign_in = tokens.sign_in_of(client)
            if _is_renewing(sign_in):
                continue
            if not _needs_a_turn(sign_in, endpoint, client, settled_turn):
                return
            sign_in.turn += 1
            sign_in.renewing_since, sign_in.failure = timezone.now(), ""
            sign_in.save()
        _take_turn(sign_in, endpoint)
        sign_in = tokens.sign_in_of(client)
        if not sign_in.failure and not tokens.problem_with(sign_in, endpoint):
            return  # Even a token that is born expired gets its one try.


def _is_renewing(sign_in: SignIn) -> bool:
    since = sign_in.renewing_since
    return since is not None and timezone.now() - since < timedelta(seconds=TURN_SECONDS)


def _needs_a_turn(sign_in: SignIn, endpoint: Endpoint, client: OAuthClient, settled_turn: int) -> bool:
    if problem := tokens.problem_with(sign_in, endpoint):
        raise tokens.sign_in_needed(problem, client)
    if sign_in.turn > settled_turn:
        if tokens.is_usable(sign_in, endpoint):
            return False
        if sign_in.failure:
            raise NotSent(sign_in.failure)
    return tokens.is_due(sign_in, endpoint)


def _take_turn(taken: SignIn, endpoint: Endpoint) -> None:
    outcome: Granted | BnwError
    try:
        outcome = obtain_tokens(taken, endpoint)
    except BnwError as error:
        outcome = error
    give_up = time.monotonic() + _STORE_PATIENCE_SECONDS
    while True:
        try:
            return _store(outcome, taken, endpoint)
        except Unavailable:
            # The issuer may have ended the old refresh token, so this answer is the whole sign-in.
            if time.monotonic() > give_up:
                raise NotSent("A new token could not be stored, so the API was not called.") from None
            time.sleep(_POLL_SECONDS)


def _store(outcome: Granted | BnwError, taken: SignIn, endpoint: Endpoint) -> None:
    with write():
        sign_in = SignIn.objects.filter(id=taken.id, turn=taken.turn).first()
        if sign_in is None:
            return  # The owner has signed in afresh meanwhile, or removed the API.
        sign_in.renewing_since = None
        if isinstance(outcome, Granted):
            tokens.keep(sign_in, endpoint, outcome.issued, outcome.issuer, outcome.asked)
            if sign_in.scopes != taken.scopes:
                terms_changed()
        elif isinstance(outcome, Refused) and _is_final(outcome, endpoint.client):
            _record_refusal(sign_in, outcome, endpoint)
        else:
            sign_in.failure = outcome.message
            sign_in.save()


def _is_final(refusal: Refused, client: OAuthClient) -> bool:
    """An error that we do not know may pass. But trying a wrong password again could lock its account."""
    final = _DEAD_GRANT | CLIENT_ERRORS | (set() if client.by_browser else _BAD_REQUEST)
    return refusal.error in final or client.flow in (PASSWORD, LOGIN)


def _record_refusal(sign_in: SignIn, refusal: Refused, endpoint: Endpoint) -> None:
    sign_in.refusal, sign_in.expires_at = refusal.message, timezone.now()
    if endpoint.client.by_browser and refusal.error in _DEAD_GRANT:
        sign_in.sealed_tokens, sign_in.refused_secret = b"", ""
    else:  # A refresh token may still be good, with the right secret.
        sign_in.refused_secret = tokens.secrets_digest(endpoint)
    sign_in.save()
    whose = {"person": str(sign_in.person)} if sign_in.person else {}
    audit.record("the issuer", "sign-in.refused", endpoint.client.api, reason=refusal.message, **whose)
    terms_changed()
