"""Working out an API's authentication from what was given, what was kept, and what the document declares."""

from collections.abc import Sequence
from dataclasses import replace

from autopilot.errors import Invalid
from autopilot.services.secrets import check_secret_name
from rest_tools.connection import Auth
from rwx.openapi import Document

_OAUTH_OPTIONS = {
    "oauth_scheme",
    "oauth_flow",
    "client_id",
    "client_secret_env",
    "scopes",
    "authorize_params",
}
OPTIONS_BY_KIND: dict[str, set[str]] = {
    "none": set(),
    "bearer": {"secret_env", "auth_prefix"},
    "api-key": {"secret_env", "auth_prefix", "api_key_name", "api_key_in"},
    "basic": {"secret_env", "username", "username_env"},
    "oauth": {"auth_prefix", *_OAUTH_OPTIONS},
}
KEY_LOCATIONS = ("header", "query")


def resolve_auth(given: Auth, kept: Auth, document: Document) -> Auth:
    options = {name: value for name, value in vars(given).items() if value and name != "kind"}
    kind = given.kind or _implied_kind(set(options), kept, document)
    if kind not in OPTIONS_BY_KIND:
        raise Invalid(f"--auth must be one of {', '.join(OPTIONS_BY_KIND)}.")
    for option in options.keys() - OPTIONS_BY_KIND[kind]:
        flag = option.removesuffix("s").replace("_", "-")
        raise Invalid(f"--{flag} does not go with --auth {kind}.")
    base = kept if kept.kind == kind else Auth(kind)
    if given.username or given.username_env:
        base = replace(base, username="", username_env="")
    auth = replace(base, **options)
    if kind == "api-key":
        auth = _with_key_place(auth, document)
    _check(auth)
    return auth


def declared_auth(document: Document) -> list[Auth]:
    """What the document's security schemes suggest, with the owner's part left empty."""
    found = []
    for scheme in document.security_schemes.values():
        if scheme.type == "http" and scheme.scheme in ("bearer", "basic"):
            found.append(Auth(scheme.scheme))
        elif scheme.type == "apiKey" and scheme.location in KEY_LOCATIONS and scheme.parameter:
            found.append(Auth("api-key", api_key_name=scheme.parameter, api_key_in=scheme.location))
        elif scheme.type == "oauth2":
            found.append(Auth("oauth", oauth_scheme=scheme.name))
    return found


def _implied_kind(options: set[str], kept: Auth, document: Document) -> str:
    fitting = [kind for kind, allowed in OPTIONS_BY_KIND.items() if options <= allowed]
    if kept.kind in fitting:
        return kept.kind
    if not options:
        return "none"
    if len(fitting) > 1:
        fitting = list({auth.kind for auth in declared_auth(document)} & set(fitting))
    if len(fitting) != 1:
        raise Invalid("Say how to send the credential: --auth bearer, api-key, basic or oauth.")
    return fitting[0]


def _with_key_place(auth: Auth, document: Document) -> Auth:
    declared: Sequence[Auth] = [
        each
        for each in declared_auth(document)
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
    if auth.kind == "api-key" and auth.api_key_in not in KEY_LOCATIONS:
        raise Invalid("--api-key-in must be header or query.")
    if auth.kind == "oauth" and not auth.client_id:
        raise Invalid("--auth oauth needs --client-id.")
    if not (auth.auth_prefix + auth.username + auth.client_id).isprintable():
        raise Invalid("--auth-prefix, --username and --client-id cannot hold control characters.")
