"""A service's authentication, from what was given, what was kept, and what its document declares."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from autopilot.errors import Invalid
from autopilot.options import Settings, merged
from autopilot.services.auth_options import AUTH_OPTIONS, OPTIONS_BY_KIND
from autopilot.services.secrets import check_secret_name

Slot = tuple[str, str]  # A place in a request: (one of KEY_LOCATIONS, name).


@dataclass(frozen=True)
class Auth:
    """The options of `--auth`, named as its flags are. An empty one was not given."""

    kind: str = ""  # none, bearer, api-key, basic, oauth or login
    secret_env: str = ""
    auth_prefix: str = ""
    api_key_name: str = ""
    api_key_in: str = ""
    username: str = ""
    username_env: str = ""
    oauth_scheme: str = ""
    oauth_flow: str = ""
    client_id: str = ""
    client_secret_env: str = ""
    scopes: Sequence[str] = ()
    authorize_params: Mapping[str, str] = field(default_factory=dict)
    password_env: str = ""
    issuer: str = ""
    authorization_url: str = ""
    token_url: str = ""
    token_params: Mapping[str, str] = field(default_factory=dict)
    client_auth: str = ""
    token_at: str = ""
    token_lifetime: float | None = None
    login: str = ""
    login_fields: Mapping[str, str] = field(default_factory=dict)
    login_secrets: Mapping[str, str] = field(default_factory=dict)

    @property
    def slot(self) -> Slot | None:
        if self.api_key_name:
            return self.api_key_in, self.api_key_name
        if self.token_at.startswith("cookie."):
            return "cookie", self.token_at.removeprefix("cookie.")
        return None if self.kind == "none" else ("header", "Authorization")

    @property
    def in_words(self) -> str:
        return {
            "bearer": "A bearer token",
            "api-key": f"A key in the {self.api_key_in} {self.api_key_name}",
            "basic": "HTTP Basic",
            "oauth": f"OAuth, as the client {self.client_id}" if self.client_id else "OAuth",
            "login": f"Logging in by {self.login}",
        }.get(self.kind, "None")

    @property
    def sends_token(self) -> bool:
        is_bearer = not (self.api_key_name or self.token_at.startswith("cookie."))
        return self.kind in ("bearer", "oauth", "login") and is_bearer

    @property
    def sign_in_secrets(self) -> list[str]:
        """The names of those with which tokens are asked for."""
        logins = [secret for _, secret in sorted(self.login_secrets.items())]
        return list(filter(None, [self.username_env, self.client_secret_env, self.password_env, *logins]))


def resolve_auth(given: Settings, kept: Auth, declared: Sequence[Auth], *, per_person: bool = False) -> Auth:
    """`declared` is what the service's document suggests."""
    known = {each.name: each for each in AUTH_OPTIONS}
    options = merged({}, given, list(known.values()))
    kept = Auth() if "auth" in given.get("unset", ()) else kept
    kind = options.pop("auth", "") or _implied_kind(set(options), kept, declared)
    for name in options.keys() - OPTIONS_BY_KIND[kind]:
        raise Invalid(f"--{known[name].cli_name} does not go with --auth {kind}.")
    base = vars(kept) if kept.kind == kind else {}
    if options.keys() & {"username", "username_env"}:
        base = base | {"username": "", "username_env": ""}
    auth = Auth(kind, **merged(base, given, [known[name] for name in OPTIONS_BY_KIND[kind]]))
    auth = replace(auth, scopes=" ".join(auth.scopes).split())
    if kind == "login":
        auth = _with_token_place(auth, declared)
    if kind == "api-key" or auth.api_key_name or auth.api_key_in:
        auth = _with_key_place(auth, declared)
    if per_person:
        _check_per_person(auth)
    _check(auth, per_person)
    return auth


def _implied_kind(options: set[str], kept: Auth, declared: Sequence[Auth]) -> str:
    fitting = [kind for kind, allowed in OPTIONS_BY_KIND.items() if options <= allowed]
    if kept.kind in fitting:
        return kept.kind
    if not options:
        return "none"
    if options <= {"username", "username_env"}:
        return "basic"
    if len(fitting) > 1:
        fitting = list({auth.kind for auth in declared} & set(fitting))
    if len(fitting) != 1:
        raise Invalid("Say how to send the credential: --auth bearer, api-key, basic, oauth or login.")
    return fitting[0]


def _with_token_place(auth: Auth, declared: Sequence[Auth]) -> Auth:
    """Where a document declares one key and no other kind of token, that is what a login is for."""
    keys = [each for each in declared if each.kind != "basic"]
    if len(keys) != 1 or not keys[0].api_key_name or not auth.sends_token:
        return auth
    if keys[0].api_key_in == "cookie" and not auth.token_at:
        return replace(auth, token_at=f"cookie.{keys[0].api_key_name}")
    return replace(auth, api_key_name=keys[0].api_key_name)


def _with_key_place(auth: Auth, declared: Sequence[Auth]) -> Auth:
    declared = [
        each
        for each in declared
        if each.kind == "api-key"
        and auth.api_key_name in ("", each.api_key_name)
        and auth.api_key_in in ("", each.api_key_in)
    ]
    if len(declared) == 1:
        return replace(auth, api_key_name=declared[0].api_key_name, api_key_in=declared[0].api_key_in)
    if not auth.api_key_name:
        names = " and ".join(each.api_key_name for each in declared) or "none"
        more = (
            " Send a further one with --secret-header, --secret-query or --secret-cookie." if declared else ""
        )
        raise Invalid(f"--auth {auth.kind} needs --api-key-name. The document declares {names}.{more}")
    return replace(auth, api_key_in=auth.api_key_in or "header")


def _check_per_person(auth: Auth) -> None:
    if auth.kind in ("none", "login"):
        raise Invalid("--per-person needs --auth bearer, api-key, basic or oauth.")
    if auth.username or auth.username_env:
        raise Invalid("With --per-person, each person gives their own user name. Unset this one.")


def _check(auth: Auth, per_person: bool) -> None:
    for name in (*filter(None, [auth.secret_env]), *auth.sign_in_secrets, *auth.login_secrets.values()):
        check_secret_name(name)
    if "secret_env" in OPTIONS_BY_KIND[auth.kind] and not (
        auth.secret_env or auth.username_env or per_person
    ):
        raise Invalid(f"--auth {auth.kind} needs --secret-env NAME, the name of the secret to send.")
    if auth.kind == "basic" and not per_person and bool(auth.username) == bool(auth.username_env):
        raise Invalid("--auth basic needs --username, or --username-env NAME where the user name is the key.")
    if ":" in auth.username and auth.kind != "oauth":
        raise Invalid("--username cannot hold a colon. The password is the secret named by --secret-env.")
    if auth.kind != "basic" and bool(auth.password_env) != bool(auth.username or auth.username_env):
        raise Invalid("--password-env NAME and --username, or --username-env NAME, go together.")
    if auth.kind == "login" and not auth.login:
        raise Invalid("--auth login needs --login, the operation that logs in.")
    places = r"body(\.[^.]+)*|(header|cookie)\..+" if auth.kind == "login" else r"body(\.[^.]+)+"
    if auth.token_at and not (re.fullmatch(places, auth.token_at) and auth.token_at.isprintable()):
        raise Invalid("--token-at is such as body.data.token, or for a login header.NAME or cookie.NAME.")
    if not (auth.auth_prefix + auth.username + auth.client_id).isprintable():
        raise Invalid("--auth-prefix, --username and --client-id cannot hold control characters.")
