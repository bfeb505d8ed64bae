"""A service's authentication, from what was given, what was kept, and what its document declares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from autopilot.errors import Invalid
from autopilot.options import Option, Settings, merged
from autopilot.services.oauth.client import FLOWS
from autopilot.services.secrets import check_secret_name

KEY_LOCATIONS = ("header", "query")

KEY_OPTIONS = (
    Option(
        "auth",
        "text",
        "Authentication",
        "How to authenticate.",
        choices=("none", "bearer", "api-key", "basic", "oauth"),
    ),
    Option(
        "secret_env", "text", "Secret", "The name of the secret with the token, key or password.", "SECRET"
    ),
    Option("auth_prefix", "text", "Prefix of the token or key", "What precedes it, such as Token.", "WORD"),
    Option("api_key_name", "text", "The key's header or parameter", "By default the document's.", "NAME"),
    Option("api_key_in", "text", "Where the key goes", choices=KEY_LOCATIONS),
    Option("username", "text", "User name", "For Basic, unless the user name is itself the secret.", "USER"),
    Option("username_env", "text", "Secret user name", "For Basic: the name of that secret.", "SECRET"),
)
OAUTH_OPTIONS = (
    Option("oauth_scheme", "text", "Security scheme", "If the document has several.", "SCHEME"),
    Option("oauth_flow", "text", "Flow", "If the scheme offers both.", choices=list(FLOWS)),
    Option("client_id", "text", "Client id", "Your OAuth client.", "ID"),
    Option("client_secret_env", "text", "Client secret", "The name of the secret that holds it.", "SECRET"),
    Option("scopes", "texts", "Scopes", "By default the narrowest that do.", "SCOPE", "scope"),
    Option(
        "authorize_params",
        "pairs",
        "Sign-in parameters",
        "Added to the sign-in address.",
        flag="authorize-param",
    ),
)
OPTIONS_BY_KIND: dict[str, set[str]] = {
    "none": set(),
    "bearer": {"secret_env", "auth_prefix"},
    "api-key": {"secret_env", "auth_prefix", "api_key_name", "api_key_in"},
    "basic": {"secret_env", "username", "username_env"},
    "oauth": {"auth_prefix", *(each.name for each in OAUTH_OPTIONS)},
}


Slot = tuple[str, str]  # A place in a request: ("header" or "query", name).


@dataclass(frozen=True)
class Auth:
    """The options of `--auth`, named as its flags are. An empty one was not given."""

    kind: str = ""  # none, bearer, api-key, basic or oauth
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

    @property
    def slot(self) -> Slot | None:
        if self.kind == "api-key":
            return self.api_key_in, self.api_key_name
        return None if self.kind == "none" else ("header", "Authorization")

    @property
    def in_words(self) -> str:
        return {
            "bearer": "A bearer token",
            "api-key": f"A key in the {self.api_key_in} {self.api_key_name}",
            "basic": "HTTP Basic",
            "oauth": f"OAuth, as the client {self.client_id}",
        }.get(self.kind, "None")

    @property
    def sends_token(self) -> bool:
        return self.kind in ("bearer", "oauth")


def resolve_auth(given: Settings, kept: Auth, declared: Sequence[Auth]) -> Auth:
    """`declared` is what the service's document suggests."""
    known = {each.name: each for each in (*KEY_OPTIONS, *OAUTH_OPTIONS)}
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
    if kind == "api-key":
        auth = _with_key_place(auth, declared)
    _check(auth)
    return auth


def _implied_kind(options: set[str], kept: Auth, declared: Sequence[Auth]) -> str:
    fitting = [kind for kind, allowed in OPTIONS_BY_KIND.items() if options <= allowed]
    if kept.kind in fitting:
        return kept.kind
    if not options:
        return "none"
    if len(fitting) > 1:
        fitting = list({auth.kind for auth in declared} & set(fitting))
    if len(fitting) != 1:
        raise Invalid("Say how to send the credential: --auth bearer, api-key, basic or oauth.")
    return fitting[0]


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
        choices = " or ".join(each.api_key_name for each in declared) or "none"
        raise Invalid(f"--auth api-key needs --api-key-name. The document declares {choices}.")
    return replace(auth, api_key_in=auth.api_key_in or "header")


def _check(auth: Auth) -> None:
    for name in filter(None, (auth.secret_env, auth.username_env, auth.client_secret_env)):
        check_secret_name(name)
    if "secret_env" in OPTIONS_BY_KIND[auth.kind] and not (auth.secret_env or auth.username_env):
        raise Invalid(f"--auth {auth.kind} needs --secret-env NAME, the name of the secret to send.")
    if auth.kind == "basic" and bool(auth.username) == bool(auth.username_env):
        raise Invalid("--auth basic needs --username, or --username-env NAME where the user name is the key.")
    if ":" in auth.username:
        raise Invalid("--username cannot hold a colon. The password is the secret named by --secret-env.")
    if auth.kind == "oauth" and not auth.client_id:
        raise Invalid("--auth oauth needs --client-id.")
    if not (auth.auth_prefix + auth.username + auth.client_id).isprintable():
        raise Invalid("--auth-prefix, --username and --client-id cannot hold control characters.")
