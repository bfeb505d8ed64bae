"""Between the form's one secret and the options of each kind of authentication."""

from collections.abc import Sequence
from typing import Any

from autopilot.doors.console.options import as_fields
from autopilot.errors import Invalid
from autopilot.options import Option, Settings
from autopilot.services.auth_options import OPTIONS_BY_KIND

SECRET_OPTIONS = ("secret_env", "client_secret_env")


def auth_from(typed: Settings, shown_secret: str | None, *, may_lack_token: bool) -> dict[str, Any]:
    kind, name = typed["auth"], typed["secret_name"]
    if not kind:
        raise Invalid("These tools differ in their authentication. Choose one for all of them.")
    has_secret = name or typed.get("per_person")
    if kind == "none" or (kind == "bearer" and not has_secret and may_lack_token):
        return {"auth": "none"}
    if kind == "login":
        typed = {**typed, "login_secrets": _login_secrets(typed["login_secrets"], name, shown_secret)}
    elif not has_secret and kind != "oauth":
        raise Invalid("Give the secret, or the name of one. Or choose None as the authentication.")
    is_user_name = kind == "basic" and not any(map(typed.get, ("username", "username_env", "per_person")))
    secret = {"username_env": name} if is_user_name else dict.fromkeys(SECRET_OPTIONS, name)
    return {each: value for each, value in {**typed, **secret}.items() if each in OPTIONS_BY_KIND[kind]} | {
        "auth": kind
    }


def _login_secrets(fields: Settings, name: str, shown_secret: str | None) -> dict[str, str]:
    """A field that names no secret takes the form's own."""
    own = ("", shown_secret)
    filled = {field: name if secret in own else secret for field, secret in fields.items()}
    if name and name not in filled.values():
        raise Invalid("Say which field of the login takes the secret, by a line such as password=")
    if not all(filled.values()):
        raise Invalid("Give the secret for the login, or the name of one.")
    return filled


def with_one_secret(settings: Settings, options: Sequence[Option]) -> dict[str, Any]:
    fields = as_fields(settings, options)
    own = [fields.pop(name) for name in SECRET_OPTIONS if name in fields] or [
        next(iter(settings.get("login_secrets", {}).values()), "")
        or ("" if settings.get("password_env") else fields.pop("username_env", ""))
    ]
    return fields | ({"secret_name": own[0]} if own[0] else {})
