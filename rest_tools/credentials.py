"""Adding the provider's credentials to a request, at the last moment."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote

from autopilot.errors import NotReady
from autopilot.services.secrets import secret_value
from rest_tools.connection import Connection, Slot
from rest_tools.wire import WireRequest

MASK = "********"


@dataclass(frozen=True, repr=False)
class Credentials:
    values: dict[Slot, str]
    secrets: list[str] = field(default_factory=list)  # What to redact from the answer.


def credentials_for(connection: Connection, access_token: str = "") -> Credentials:
    """Raises NotReady if a secret is not set."""
    secrets = {name: _sendable(name) for name in connection.secret_names}
    auth, token = connection.auth, access_token
    if auth.kind == "basic":
        pair = f"{secrets.get(auth.username_env, auth.username)}:{secrets.get(auth.secret_env, '')}"
        token = base64.b64encode(pair.encode()).decode()
    elif auth.secret_env:
        token = secrets[auth.secret_env]
    return Credentials(_values(connection, token, secrets.__getitem__), [token, *secrets.values()])


def masked_credentials(connection: Connection) -> Credentials:
    return Credentials(_values(connection, MASK, lambda _name: MASK))


def with_credentials(request: WireRequest, connection: Connection, credentials: Credentials) -> WireRequest:
    own = dict(connection.headers)
    url = request.url
    for (location, name), value in credentials.values.items():
        if location == "header":
            own[name] = value
        else:
            url += f"{'&' if '?' in url else '?'}{quote(name, safe='')}={quote(value, safe='*')}"
    taken = {name.lower() for name in own}
    headers = [(name, value) for name, value in request.headers if name.lower() not in taken]
    return WireRequest(request.method, url, (*headers, *own.items()), request.body)


def _values(connection: Connection, token: str, secret: Callable[[str], str]) -> dict[Slot, str]:
    auth = connection.auth
    prefix = auth.auth_prefix or {"bearer": "Bearer", "oauth": "Bearer", "basic": "Basic"}.get(auth.kind)
    own = {auth.slot: f"{prefix} {token}" if prefix else token} if auth.slot else {}
    return own | {slot: secret(name) for slot, name in connection.secret_slots.items()}


def _sendable(name: str) -> str:
    value = secret_value(name).strip()
    if not value.isprintable():
        raise NotReady(
            f"The secret {name} holds a line break or a control character, which no request can carry. "
            f"Run `bnw provider secret set {name}`.",
            code="bad_secret",
        )
    return value
