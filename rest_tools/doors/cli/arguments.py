"""The arguments of `bnw rest share`, and reading them."""

from argparse import Namespace
from dataclasses import fields, replace

from autopilot.doors.cli import POLICY_ARGUMENTS, SELECTION_ARGUMENTS, argument, policy_change
from autopilot.doors.cli.arguments import Argument
from autopilot.doors.cli.endpoints import header, pair, read_ca_file
from autopilot.errors import Invalid
from rest_tools.oauth.client import FLOWS
from rest_tools.sharing import Auth, ConnectionChange, Selection, ShareRequest
from rest_tools.sharing.auth import KEY_LOCATIONS, OPTIONS_BY_KIND


def _text(flag: str, metavar: str, help: str) -> Argument:
    return argument(flag, default="", metavar=metavar, help=help)


def _switch(flag: str, help: str) -> Argument:
    return argument(flag, action="store_true", help=help)


def _repeated(flag: str, dest: str, metavar: str, help: str, **options: object) -> Argument:
    return argument(
        flag, **{"action": "append", **options}, dest=dest, default=[], metavar=metavar, help=help
    )


NETWORK_ARGUMENTS = (
    _switch("--allow-private-network", "the server is on your own network; also allows plain http"),
    argument("--ca-file", metavar="FILE", help="also trust this certificate (PEM)"),
)

SHARE_ARGUMENTS = (
    argument("document", metavar="HASH|API", help="from `bnw rest import`, or a connected API's name"),
    argument("operations", nargs="*", metavar="OPERATION", help='an operationId or "METHOD /path"'),
    _switch("--all", "every operation that can be shared"),
    _switch("--shared", "the operations shared already, to move them to this version of the document"),
    *SELECTION_ARGUMENTS,
    _repeated("--exclude", "exclude", "OPERATION|TAG", "leave these out", action="extend", nargs="+"),
    _text("--name", "NAME", "the API's name, which prefixes its tools (default: from its title)"),
    _switch("--dry-run", "show what would be shared, and change nothing"),
    _text("--server", "URL", "where the API is (default: the document's server)"),
    _switch("--allow-remote-execution", "agree that callers' inputs go to a server off this computer"),
    _switch("--allow-side-effects", "agree that these operations may change data"),
    *NETWORK_ARGUMENTS,
    argument("--auth", dest="kind", choices=list(OPTIONS_BY_KIND), default="", help="how to authenticate"),
    _text("--secret-env", "SECRET", "the name of the secret that holds the token, key or password"),
    _text("--auth-prefix", "WORD", "what precedes the token or key, such as Token"),
    _text("--api-key-name", "NAME", "the key's header or query parameter (default: the document's)"),
    argument("--api-key-in", choices=KEY_LOCATIONS, default="", help="where the key goes"),
    _text("--username", "USER", "for basic"),
    _text("--username-env", "SECRET", "for basic, where the user name is itself a secret"),
    _text("--oauth-scheme", "SCHEME", "the document's security scheme, if it has several"),
    argument("--oauth-flow", choices=list(FLOWS), default="", help="if the scheme offers both"),
    _text("--client-id", "ID", "your OAuth client"),
    _text("--client-secret-env", "SECRET", "the name of the secret that holds its client secret"),
    _repeated("--scope", "scopes", "SCOPE", "instead of the narrowest that do", action="extend", nargs="+"),
    _repeated("--authorize-param", "authorize_params", "NAME=VALUE", "add to the sign-in address", type=pair),
    _switch("--allow-new-issuer", "agree that this version of the document has another OAuth issuer"),
    _repeated("--secret-header", "secret_headers", "NAME=SECRET", "a further key, in a header", type=header),
    _repeated("--secret-query", "secret_queries", "NAME=SECRET", "a further key, in the query", type=pair),
    _repeated("--header", "headers", "NAME=VALUE", "a fixed header, such as an API version", type=header),
    _repeated("--fix", "fixed", "NAME=VALUE", "fill a parameter for every caller", type=pair),
    _repeated("--pass-header", "pass_headers", "NAME", "pass this response header on too"),
    _repeated("--drop", "drop", "NAME", "do without a fixed value, header or further key given earlier"),
    *POLICY_ARGUMENTS,
)


def share_request(options: Namespace) -> ShareRequest:
    given = {each.name: getattr(options, each.name) for each in fields(Auth)}
    scopes = [scope for each in options.scopes for scope in each.split()]
    auth = replace(Auth(**given), scopes=scopes, authorize_params=_mapping(options.authorize_params))
    return ShareRequest(
        Selection(
            options.operations, options.all, options.shared, options.tags, options.letters, options.exclude
        ),
        options.name,
        ConnectionChange(
            options.server,
            options.allow_remote_execution,
            options.allow_private_network,
            read_ca_file(options.ca_file),
            auth,
            _mapping(options.secret_headers),
            _mapping(options.secret_queries),
            _mapping(options.headers),
            options.pass_headers,
            _mapping(options.fixed),
            options.drop,
            options.allow_new_issuer,
        ),
        options.allow_side_effects,
        policy_change(options),
    )


def _mapping(pairs: list[tuple[str, str]]) -> dict[str, str]:
    mapping = dict(pairs)
    for name, value in pairs:
        if mapping[name] != value:
            raise Invalid(f"{name} is given twice, with different values.", code="usage")
    return mapping
