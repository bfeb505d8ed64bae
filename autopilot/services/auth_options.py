"""The options of `--auth`, and which of them go with each kind."""

from autopilot.options import Option, never
from autopilot.services.oauth.client import FLOWS

KEY_LOCATIONS = ("header", "query", "cookie")

KEY_OPTIONS = (
    Option(
        "auth",
        "text",
        "Authentication",
        "How to authenticate.",
        choices=("none", "bearer", "api-key", "basic", "oauth", "login"),
    ),
    Option(
        "secret_env", "text", "Secret", "The name of the secret with the token, key or password.", "SECRET"
    ),
    Option("auth_prefix", "text", "Prefix of the token or key", "What precedes it, such as Token.", "WORD"),
    Option(
        "api_key_name", "text", "The key's header, parameter or cookie", "By default the document's.", "NAME"
    ),
    Option("api_key_in", "text", "Where the key goes", choices=KEY_LOCATIONS),
    Option("username", "text", "User name", "Unless it is itself a secret.", "USER"),
    Option("username_env", "text", "Secret user name", "The name of that secret.", "SECRET"),
)
OAUTH_OPTIONS = (
    Option("oauth_scheme", "text", "Security scheme", "If the document has several.", "SCHEME"),
    Option("oauth_flow", "text", "Flow", "If the scheme offers several.", choices=list(FLOWS)),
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
    Option(
        "password_env",
        "text",
        "Secret password",
        "Goes with the user name: the name of that secret.",
        "SECRET",
    ),
    Option("issuer", "text", "Issuer", "Look up the OAuth endpoints at this address.", "URL"),
    Option("authorization_url", "text", "Sign-in page", "In place of the one that is declared.", "URL"),
    Option("token_url", "text", "Where tokens come from", "In place of the address that is declared.", "URL"),
    Option("token_params", "pairs", "Token parameters", "Such as an audience.", flag="token-param"),
    Option(
        "client_auth",
        "text",
        "Where the client secret goes",
        "By HTTP Basic or in the form. By default both are tried.",
        choices=("basic", "post"),
    ),
    Option(
        "token_at",
        "text",
        "Where the token is in the answer",
        "Such as body.data.token. For a login also header.NAME or cookie.NAME.",
        "PLACE",
    ),
    Option(
        "token_lifetime",
        "number",
        "Seconds that a token lasts",
        "Where the answer does not say.",
        "SECONDS",
        range=(1, 365 * 24 * 3600),
        loosens=never,
    ),
)
LOGIN_OPTIONS = (
    Option("login", "text", "The operation that logs in", 'Its id, or such as "POST /login".', "OPERATION"),
    Option("login_fields", "pairs", "The login's plain fields", "Such as the user name.", flag="login-field"),
    Option(
        "login_secrets",
        "pairs",
        "The login's secret fields",
        "Such as the password.",
        "NAME=SECRET",
        "login-secret",
    ),
)
AUTH_OPTIONS = (*KEY_OPTIONS, *LOGIN_OPTIONS, *OAUTH_OPTIONS)
OPTIONS_BY_KIND: dict[str, set[str]] = {
    "none": set(),
    "bearer": {"secret_env", "auth_prefix"},
    "api-key": {"secret_env", "auth_prefix", "api_key_name", "api_key_in"},
    "basic": {"secret_env", "username", "username_env"},
    "oauth": {"auth_prefix", "username", "username_env", *(each.name for each in OAUTH_OPTIONS)},
    "login": {
        *(each.name for each in LOGIN_OPTIONS),
        *("username", "username_env", "password_env", "token_url", "token_at", "token_lifetime"),
        *("auth_prefix", "api_key_name", "api_key_in"),
    },
}
