"""Getting a token or a cookie from an operation of the API itself."""

import json
import re
import time
from dataclasses import replace
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import quote

from autopilot.net import Response
from autopilot.services.auth import Auth
from autopilot.services.credentials import Credentials, basic_token, further_credentials
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth.answers import (
    FORM,
    Issued,
    Refused,
    ask,
    content_of,
    issued_as,
    issued_in,
    refusal_in,
)
from autopilot.services.secrets import secret_value

_USUAL_PLACES = ("body.access_token", "body.accessToken", "body.token")
_NEXT_COOKIE = re.compile(r",(?=\s*[^;,=\s]+=)")  # Not the comma in a date.


def log_in(endpoint: Endpoint, deadline: float) -> Issued:
    """Raises Refused, or NotSent where trying later may work."""
    connection, auth = endpoint.connection, endpoint.connection.auth
    method, url, headers, body = _request(endpoint)
    answer = ask(method, url, connection, deadline, headers, body)
    # A form that was accepted often redirects, with the cookie on that answer.
    if answer.status < (400 if auth.token_at.startswith("cookie.") else 300):
        if issued := _token_in(answer, auth):
            return replace(issued, refresh="", scopes=None)
        # Its body is not quoted, since the token may be elsewhere in it.
        where = auth.token_at or " or ".join(_USUAL_PLACES)
        raise Refused(
            f"The login answered {answer.status}, with no token at {where}. See --token-at.",
            error="",
        )
    raise refusal_in(answer, endpoint.client.token_url, list(map(secret_value, connection.key_names)))


def _request(endpoint: Endpoint) -> tuple[str, str, dict[str, str], bytes | None]:
    import httpx  # Slow to import.

    auth, login, url = endpoint.connection.auth, endpoint.client.login or {}, endpoint.client.token_url
    further = further_credentials(endpoint.connection)
    slots, fields = dict(further.values), dict[str, Any]()
    secrets = {name: secret_value(secret) for name, secret in auth.login_secrets.items()}
    for name, value in {**auth.login_fields, **secrets}.items():
        place = login["places"].get(name, "query" if login["method"] == "GET" else "body")
        if place == "path":
            url = url.replace(f"{{{name}}}", quote(value, safe=""))
        elif place == "body":
            fields[name] = value
        else:
            slots[place, name] = value
    if auth.password_env:
        user = secret_value(auth.username_env) if auth.username_env else auth.username
        slots["header", "Authorization"] = f"Basic {basic_token(user, secret_value(auth.password_env))}"
    encodings: dict[str, dict[str, Any]] = {
        FORM: {"data": fields},
        "multipart/form-data": {"files": {name: (None, value) for name, value in fields.items()}},
    }
    encoding = encodings.get(login["media_type"]) or {"json": _nested(fields)}
    request = httpx.Request(login["method"], "http://login", **(encoding if fields else {}))
    url, headers = Credentials(slots).added_to(
        url, [("Content-Type", request.headers["content-type"])] if fields else []
    )
    return login["method"], url, dict(headers), request.read() or None


def _nested(fields: dict[str, str]) -> dict[str, Any]:
    """A dot in a name nests, and a value given as NAME:=VALUE is JSON."""
    body: dict[str, Any] = {}
    for name, value in fields.items():
        *outer, last = name.removesuffix(":").split(".")
        inner = body
        for step in outer:
            inner = inner.setdefault(step, {})
        inner[last] = json.loads(value) if name.endswith(":") else value
    return body


def _token_in(answer: Response, auth: Auth) -> Issued | None:
    part, _, name = auth.token_at.partition(".")
    if part == "header":
        return issued_as(answer.headers.get(name.lower(), "").removeprefix("Bearer "), {})
    if part == "cookie":
        return _cookie_in(answer, name)
    content = content_of(answer)
    found = (issued_in(content, place) for place in ([auth.token_at] if part else _USUAL_PLACES))
    return next(filter(None, found), None)


def _cookie_in(answer: Response, name: str) -> Issued | None:
    for cookie in reversed(_NEXT_COOKIE.split(answer.headers.get("set-cookie", ""))):
        (key, _, value), *rest = (part.strip().partition("=") for part in cookie.split(";"))
        if key == name:
            attributes = {attribute.lower(): text for attribute, _, text in rest}
            expires = parsedate_tz(attributes.get("expires", ""))
            seconds = attributes.get("max-age", mktime_tz(expires) - time.time() if expires else None)
            return issued_as(value, {"expires_in": seconds})
    return None
