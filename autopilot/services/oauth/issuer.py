"""Asking an issuer's token endpoint for tokens."""

import json
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from autopilot.errors import BnwError, CallFailed, NotSent
from autopilot.net import fetch, origin_of, redact
from autopilot.services.connection import Connection
from autopilot.services.secrets import secret_value
from autopilot.text import shorten, visible

EXCHANGE_SECONDS = 20

_BASIC, _POST, _NO_SECRET = "client_secret_basic", "client_secret_post", "none"
_PASSING_ERRORS = {"temporarily_unavailable", "server_error", "slow_down"}
_LONGEST_LIFETIME = 10 * 365 * 24 * 3600


class Refused(BnwError):
    """The issuer said no, and would say so again."""

    code = "sign_in_refused"

    def __init__(self, message: str, *, error: str) -> None:
        super().__init__(message)
        self.error = error


@dataclass(frozen=True, repr=False)
class Issued:
    access: str
    refresh: str
    lifetime: float | None
    client_auth: str


def request_tokens(
    url: str, connection: Connection, client_auth: str, grant_type: str, **params: Any
) -> Issued:
    """Raises Refused, or NotSent (no call to the API was made) where trying later may work.

    A document does not say how the issuer takes a client secret. If it turns the client away, which
    spends no grant, the other way is tried; `client_auth` is the way that worked last time.
    """
    secret = secret_value(name) if (name := connection.auth.client_secret_env) else ""
    deadline = time.monotonic() + EXCHANGE_SECONDS

    def attempt(method: str) -> Issued:
        status, answer = _post(url, connection, secret, method, deadline, grant_type, params)
        sent = [secret, params.get("refresh_token", ""), params.get("code", "")]
        return _issued(origin_of(url), status, answer, method, sent)

    if not secret:
        return attempt(_NO_SECRET)
    first, second = (_POST, _BASIC) if client_auth == _POST else (_BASIC, _POST)
    try:
        return attempt(first)
    except Refused as refusal:
        # An issuer that ignores the header finds client_id missing, and calls that an invalid request.
        if refusal.error != "invalid_client" and (client_auth or refusal.error != "invalid_request"):
            raise
    return attempt(second)


def _post(
    url: str,
    connection: Connection,
    secret: str,
    method: str,
    deadline: float,
    grant_type: str,
    params: dict[str, Any],
) -> tuple[int, dict[str, Any]]:
    # Authlib is slow to import, and most calls find their token stored.
    from authlib.oauth2 import ClientAuth
    from authlib.oauth2.rfc6749.parameters import prepare_token_request

    _, headers, body = ClientAuth(connection.auth.client_id, secret, method).prepare(
        "POST",
        url,
        {"Accept": "application/json", "Content-Type": "application/x-www-form-urlencoded"},
        prepare_token_request(grant_type, **params),
    )
    seconds = max(deadline - time.monotonic(), 0.001)
    try:
        response = fetch(
            "POST",
            url,
            reach=connection.reach_with_certificate(),
            timeout=seconds,
            headers=headers,
            body=body.encode(),
            max_bytes=1 << 20,
        )
    except CallFailed as failure:
        cause = (
            failure.message
            if isinstance(failure, NotSent)
            else f"No usable answer came from {origin_of(url)}."
        )
        raise NotSent(f"No OAuth token could be had, so the API was not called. {cause}") from None
    with suppress(ValueError, RecursionError):
        if isinstance(answer := json.loads(response.body), dict):
            return response.status, answer
    is_form = response.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    return response.status, dict(parse_qsl(response.body.decode(errors="replace"))) if is_form else {}


def _issued(issuer: str, status: int, answer: dict[str, Any], method: str, sent: list[str]) -> Issued:
    access, refresh = answer.get("access_token"), answer.get("refresh_token")
    if 200 <= status < 300 and isinstance(access, str) and access and access.isprintable():
        return Issued(access, refresh if isinstance(refresh, str) else "", _lifetime(answer), method)
    error = str(answer.get("error") or ("invalid_client" if status == 401 else ""))
    # Only the issuer's own no counts. Trouble on the way, or at the issuer, must not cost the sign-in.
    if not error or error in _PASSING_ERRORS or status in (408, 429) or status >= 500:
        raise NotSent(f"No OAuth token could be had, so the API was not called. {issuer} answered {status}.")
    said = " - ".join(filter(None, (error, str(answer.get("error_description") or ""))))
    raise Refused(f"{issuer} refused the sign-in ({visible(shorten(redact(said, sent), 200))}).", error=error)


def _lifetime(answer: dict[str, Any]) -> float | None:
    try:
        seconds = float(answer["expires_in"])
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return None if math.isnan(seconds) else min(max(seconds, 0), _LONGEST_LIFETIME)
