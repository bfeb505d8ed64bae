"""Getting a fresh access token, once, however many threads, processes and machines need it.

The lock only makes the others wait quietly. What keeps a refresh token from being spent twice is the
turn taken in the database before the request, which holds even if the lock is lost.
"""

import time
from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from autopilot.errors import BnwError, NotSent, Unavailable
from autopilot.models.sign_ins import SignIn
from autopilot.people import audit
from autopilot.runtime import runtime
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth import tokens
from autopilot.services.oauth.client import CLIENT_CREDENTIALS, OAuthClient
from autopilot.services.oauth.issuer import EXCHANGE_SECONDS, Issued, Refused, request_tokens
from autopilot.store import write
from autopilot.terms_version import terms_changed

_STORE_PATIENCE_SECONDS = 20
# Outlasts the exchange and the wait to store its answer. After this, a turn's holder is taken for dead.
TURN_SECONDS = EXCHANGE_SECONDS + _STORE_PATIENCE_SECONDS
_POLL_SECONDS = 0.05


def renew(endpoint: Endpoint) -> None:
    """Leave a usable token in the database. Raises NotReady if the owner must act, else NotSent."""
    client = endpoint.oauth
    assert client is not None, "only OAuth tools are ever due"
    arrival = tokens.sign_in_of(client)
    # A renewal that is under way, or begins while we wait, speaks for us too.
    settled_turn = arrival.turn - _is_renewing(arrival)
    try:
        with runtime().lock(f"oauth:{client.sign_in}", seconds=TURN_SECONDS):
            _renew(endpoint, client, settled_turn)
    except Unavailable:
        _renew(
            endpoint, client, settled_turn
        )  # Redis is down or the holder is stuck: the turn alone will do.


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
        _take_turn(sign_in, endpoint, client)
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


def _take_turn(taken: SignIn, endpoint: Endpoint, client: OAuthClient) -> None:
    outcome: Issued | BnwError
    scopes = tokens.wanted_scopes(client.sign_in) if client.flow == CLIENT_CREDENTIALS else taken.scopes
    try:
        outcome = _exchange(taken, endpoint, client, scopes)
    except BnwError as error:
        outcome = error
    give_up = time.monotonic() + _STORE_PATIENCE_SECONDS
    while True:
        try:
            return _store(outcome, taken, endpoint, client, scopes)
        except Unavailable:
            # The issuer may have ended the old refresh token, so this answer is the whole sign-in.
            if time.monotonic() > give_up:
                raise NotSent("A new OAuth token could not be stored, so the API was not called.") from None
            time.sleep(_POLL_SECONDS)


def _store(
    outcome: Issued | BnwError, taken: SignIn, endpoint: Endpoint, client: OAuthClient, scopes: list[str]
) -> None:
    with write():
        sign_in = SignIn.objects.filter(id=taken.id, turn=taken.turn).first()
        if sign_in is None:
            return  # The owner has signed in afresh meanwhile, or removed the API.
        sign_in.renewing_since = None
        if isinstance(outcome, Issued):
            tokens.keep(sign_in, outcome, scopes)
        elif isinstance(outcome, Refused):
            _record_refusal(sign_in, outcome, endpoint, client)
        else:
            sign_in.failure = outcome.message
            sign_in.save()


def _exchange(sign_in: SignIn, endpoint: Endpoint, client: OAuthClient, scopes: list[str]) -> Issued:
    connection, method = endpoint.connection, sign_in.client_auth
    if client.flow == CLIENT_CREDENTIALS:
        return request_tokens(client.token_url, connection, method, "client_credentials", scope=scopes)
    refresh = tokens.opened(sign_in).refresh
    issued = request_tokens(client.refresh_url, connection, method, "refresh_token", refresh_token=refresh)
    return replace(issued, refresh=issued.refresh or refresh)


def _record_refusal(sign_in: SignIn, refusal: Refused, endpoint: Endpoint, client: OAuthClient) -> None:
    sign_in.refusal, sign_in.expires_at = refusal.message, timezone.now()
    if refusal.error == "invalid_client":  # The refresh token may still be good, with the right secret.
        sign_in.refused_secret = tokens.client_secret_digest(endpoint)
    else:
        sign_in.sealed_tokens, sign_in.refused_secret = b"", ""
    sign_in.save()
    audit.record("the issuer", "sign-in.refused", client.api, reason=refusal.message)
    terms_changed()
