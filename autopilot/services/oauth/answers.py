"""Asking for a token, and reading the answer. An issuer and an API's login answer much alike."""

import json
import math
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from autopilot.crypto.keys import decode_base64url
from autopilot.errors import BnwError, CallFailed, NotSent
from autopilot.net import Response, fetch, origin_of, redact
from autopilot.services.connection import Connection
from autopilot.text import shorten, visible

FORM = "application/x-www-form-urlencoded"
_LONGEST_LIFETIME = 10 * 365 * 24 * 3600
_PASSING_ERRORS = ("temporarily_unavailable", "server_error", "slow_down")


class Refused(BnwError):
    """The issuer said no. `error` is its word for why, if it has one."""

    code = "sign_in_refused"

    def __init__(self, message: str, *, error: str) -> None:
        super().__init__(message)
        self.error = error


@dataclass(frozen=True, repr=False)
class Issued:
    access: str
    refresh: str = ""
    lifetime: float | None = None
    scopes: list[str] | None = None  # None where the answer does not say.
    client_auth: str = ""


def ask(
    method: str,
    url: str,
    connection: Connection,
    deadline: float,
    headers: Mapping[str, str],
    body: bytes | None = None,
) -> Response:
    try:
        return fetch(
            method,
            url,
            reach=connection.reach_with_certificate(),
            timeout=max(deadline - time.monotonic(), 0.001),
            headers={"Accept": "application/json", **headers},
            body=body,
            max_bytes=1 << 20,
        )
    except NotSent as failure:
        raise no_token(failure.message) from None
    except CallFailed:
        raise no_token(f"No usable answer came from {origin_of(url)}.") from None


def no_token(cause: str) -> NotSent:
    return NotSent(f"No token could be had, so the API was not called. {cause}")


def content_of(answer: Response) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(answer.body)
    text = answer.body.decode(errors="replace")
    return dict(parse_qsl(text)) if answer.headers.get("content-type", "").startswith(FORM) else text.strip()


def fields_of(answer: Response) -> dict[str, Any]:
    content = content_of(answer)
    return content if isinstance(content, dict) else {}


def issued_in(content: Any, place: str) -> Issued | None:
    """`place` is such as body.data.token. What else is said of the token stands beside it."""
    beside: Any = None
    for step in place.split(".")[1:]:
        beside = {str(at): each for at, each in enumerate(content)} if isinstance(content, list) else content
        content = beside.get(step) if isinstance(beside, dict) else None
    return issued_as(content, beside or {})


def issued_as(token: object, beside: Mapping[str, Any]) -> Issued | None:
    if not (isinstance(token, str) and token and token.isprintable()):
        return None
    refresh, scope = beside.get("refresh_token"), beside.get("scope")
    scopes = re.findall(r"[^\s,]+", scope) if isinstance(scope, str) and scope.isprintable() else None
    return Issued(
        token, refresh if isinstance(refresh, str) else "", _lifetime(token, beside), scopes or None
    )


def refusal_in(answer: Response, url: str, sent: Collection[str]) -> BnwError:
    """Only the issuer's own no counts. Trouble on the way, or at the issuer, must not cost the sign-in."""
    fields, status = fields_of(answer), answer.status
    error = fields["error"] if isinstance(fields.get("error"), str) else ""
    if error in _PASSING_ERRORS or status in (408, 429) or status >= 500:
        return no_token(f"{origin_of(url)} answered {status}.")
    reasons = (fields.get(name) for name in ("error_description", "detail", "message"))
    said = [error or f"status {status}", *(each for each in reasons if each and isinstance(each, str))]
    words = visible(shorten(redact(" - ".join(said), sent), 200))
    error = error or ("invalid_client" if status == 401 else "")
    return Refused(f"{origin_of(url)} refused the sign-in ({words}).", error=error)


def _lifetime(token: str, beside: Mapping[str, Any]) -> float | None:
    with suppress(KeyError, IndexError, TypeError, ValueError, OverflowError, RecursionError):
        if (stated := beside.get("expires_in", beside.get("expiresIn"))) is None:
            stated = json.loads(decode_base64url(token.split(".")[1]))["exp"] - time.time()  # A JWT's own.
        if not math.isnan(seconds := float(stated)):
            return min(max(seconds, 0), _LONGEST_LIFETIME)
    return None
