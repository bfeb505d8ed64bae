"""Adding the provider's credentials to a request, at the last moment."""

import base64
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar
from urllib.parse import quote

from autopilot.errors import NotSent, Unavailable
from autopilot.services.auth import Auth, Slot
from autopilot.services.connection import Connection, looks_like_credential
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth.tokens import Held, held_by
from autopilot.services.personal import as_used, caller_of, key_of
from autopilot.services.secrets import is_sendable, secret_value, unsendable
from autopilot.store import database_errors

MASK = "********"
Stored = TypeVar("Stored")


@dataclass(frozen=True, repr=False)
class Credentials:
    values: dict[Slot, str]
    secrets: list[str] = field(default_factory=list)  # What to redact from the answer.
    tokens: Held | None = None
    person_id: str | None = None  # Whose own they are.

    def added_to(self, url: str, headers: Iterable[tuple[str, str]]) -> tuple[str, list[tuple[str, str]]]:
        own = {name: value for (place, name), value in self.values.items() if place == "header"}
        if cookies := [
            f"{name}={value}" for (place, name), value in self.values.items() if place == "cookie"
        ]:
            whole = [own.pop(name) for name in list(own) if name.lower() == "cookie"]
            own["Cookie"] = "; ".join([*whole, *cookies])
        for (place, name), value in self.values.items():
            if place == "query":
                url += f"{'&' if '?' in url else '?'}{quote(name, safe='')}={quote(value, safe='*')}"
        taken = {name.lower() for name in own}
        return url, [*((name, value) for name, value in headers if name.lower() not in taken), *own.items()]


def credentials_for(endpoint: Endpoint) -> Credentials:
    """Raises NotReady if a secret is not set, or nobody has signed in."""
    caller, endpoint = caller_of(endpoint), as_used(endpoint)
    connection, auth = endpoint.connection, endpoint.connection.auth
    held = _read(held_by, endpoint.oauth) if endpoint.oauth else None
    secrets = {name: _sendable(name) for name in connection.key_names}
    token = held.access if held else secrets.get(auth.secret_env, "")
    if caller and not held:
        token = secrets["own key"] = _read(key_of, caller, endpoint)
        if auth.kind == "basic":
            user, _, secrets["own password"] = token.partition(":")
            token = basic_token(user, secrets["own password"])
            secrets["own user"] = "" if secrets["own password"] else user  # Alone, it is the key.
    elif auth.kind == "basic":
        token = basic_token(secrets.get(auth.username_env, auth.username), token)
    hidden = [
        token,
        *secrets.values(),
        *plain_keys(connection.headers).values(),
        held.refresh if held else "",
    ]
    values = _values(connection, token, secrets.__getitem__)
    return Credentials(values, list(filter(None, hidden)), held, caller.person_id if caller else None)


def further_credentials(connection: Connection) -> Credentials:
    """The fixed headers and the further keys alone, which a login needs too."""
    return Credentials(_values(replace(connection, auth=Auth("none")), "", _sendable))


def basic_token(user: str, password: str) -> str:
    return base64.b64encode(f"{user}:{password}".encode()).decode()


def masked_credentials(
    connection: Connection, mask: Callable[[str], str] = lambda _name: MASK
) -> Credentials:
    """`mask` says what to show for a secret, by its name."""
    plain = {("header", name): MASK for name in plain_keys(connection.headers)}
    return Credentials(_values(connection, mask(connection.auth.secret_env or "token"), mask) | plain)


def plain_keys(headers: Mapping[str, str]) -> dict[str, str]:
    """Keys that were given as fixed headers. They are hidden like secrets, but stored in plain."""
    return {name: value for name, value in headers.items() if looks_like_credential(name)}


def without_plain_keys(stored: Any) -> Any:
    """Settings or a configuration, fit to be shown."""
    if not isinstance(stored, dict):
        return stored
    shown = {name: without_plain_keys(value) for name, value in stored.items()}
    if isinstance(headers := stored.get("headers"), dict):
        shown["headers"] = headers | dict.fromkeys(plain_keys(headers), MASK)
    return shown


def _values(connection: Connection, token: str, secret: Callable[[str], str]) -> dict[Slot, str]:
    auth = connection.auth
    prefix = auth.auth_prefix or ("Bearer" if auth.sends_token else "Basic" if auth.kind == "basic" else "")
    fixed = {("header", name): value for name, value in connection.headers.items()}
    own = {auth.slot: f"{prefix} {token}" if prefix else token} if auth.slot else {}
    return fixed | own | {slot: secret(name) for slot, name in connection.secret_slots.items()}


def _read(reader: Callable[..., Stored], *arguments: object) -> Stored:
    try:
        with database_errors():
            return reader(*arguments)
    except Unavailable:
        raise NotSent("The provider's sign-in could not be read, so the API was not called.") from None


def _sendable(name: str) -> str:
    if not is_sendable(value := secret_value(name)):
        raise unsendable([name])
    return value.strip()
