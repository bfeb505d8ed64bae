"""The arguments of `bnw provider add-mcp` and `add-model`, and reading them."""

import shlex
from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterable

from autopilot.backends.endpoint import Endpoint
from autopilot.backends.inference import ModelRequest
from autopilot.backends.inference.model import CAP_FIELDS, Model
from autopilot.backends.mcp import McpRequest, McpServer, Program
from autopilot.backends.mcp.review import LIST_SECONDS, kept_server
from autopilot.backends.mcp.server import DEFAULT_KEEP_ALIVE
from autopilot.doors.cli import POLICY_ARGUMENTS, argument, policy_change, seconds
from autopilot.doors.cli.arguments import Argument
from autopilot.doors.cli.endpoints import header, pair, read_ca_file
from autopilot.errors import Invalid
from autopilot.models.capabilities import LETTERS


def _words(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError:
        raise ArgumentTypeError("has a quote that is not closed") from None
    if not words:
        raise ArgumentTypeError("is empty")
    if "=" in words[0]:
        raise ArgumentTypeError("is not run by a shell: give variables with --env or --secret-env")
    return words


def _repeated(flag: str, metavar: str, help: str, **options: object) -> Argument:
    return argument(flag, **{"action": "append", **options}, default=[], metavar=metavar, help=help)


def _switch(flag: str, help: str) -> Argument:
    return argument(flag, action="store_true", help=help)


_NAME = argument("name", metavar="NAME", help="your name for it, which prefixes its tools")
_ENDPOINT_ARGUMENTS = (
    _switch("--allow-remote-execution", "agree that callers' inputs go to a server off this computer"),
    _switch("--allow-private-network", "the server is on your own network; also allows plain http"),
    argument("--ca-file", metavar="FILE", help="also trust this certificate (PEM)"),
    _repeated("--secret-header", "NAME=SECRET", "a key in a header", type=header),
    _repeated("--secret-query", "NAME=SECRET", "a key in the query", type=pair),
    _repeated("--header", "NAME=VALUE", "a fixed header", type=header),
    _repeated("--drop", "NAME", "do without a secret, header or variable given earlier"),
)

MCP_ARGUMENTS = (
    _NAME,
    argument("--command", type=_words, default=[], help="the command that starts the server, in quotes"),
    argument("--url", default="", help="or else its address (streamable HTTP)"),
    _repeated(
        "--tool",
        "TOOL[=r|w|x]",
        "share this tool; its letter is x unless you give one",
        action="extend",
        nargs="+",
    ),
    _switch("--all", "share every tool, but none that has changed since it was shared"),
    _switch("--trust-annotations", "take the letters that the server claims for these tools"),
    _repeated(
        "--secret-env",
        "[VARIABLE=]SECRET",
        "a secret for the command's environment; with --url, the bearer token",
    ),
    _repeated("--env", "NAME=VALUE", "a plain variable for the command", type=pair),
    argument("--cwd", default="", metavar="FOLDER", help="where the command runs (default: here)"),
    *_ENDPOINT_ARGUMENTS,
    argument(
        "--keep-alive",
        type=seconds,
        metavar="SECONDS",
        help=f"keep an idle server this long; 0 starts afresh for each call (default: {DEFAULT_KEEP_ALIVE})",
    ),
    argument(
        "--list-timeout",
        type=seconds,
        default=LIST_SECONDS,
        metavar="SECONDS",
        help=f"how long to wait for the list of tools now (default: {LIST_SECONDS})",
    ),
    *POLICY_ARGUMENTS,
)

MODEL_ARGUMENTS = (
    _NAME,
    argument("--url", default="", help="the API's base, such as http://localhost:11434/v1"),
    argument("--model", default="", help="the server's name for the model"),
    argument(
        "--max-tokens", type=int, metavar="N", help=f"the cap on an answer (default: {Model.max_tokens})"
    ),
    argument(
        "--max-input-chars",
        type=int,
        metavar="N",
        help=f"the cap on a conversation (default: {Model.max_input_chars})",
    ),
    argument("--cap-field", choices=CAP_FIELDS, default="", help="the name that the server has for the cap"),
    argument("--description", default="", metavar="TEXT", help="what agents are told of it"),
    argument("--letter", choices=LETTERS, default="", help="default: r on this computer, x elsewhere"),
    argument(
        "--secret-env", default="", metavar="SECRET", help="the name of the secret that holds the API key"
    ),
    *_ENDPOINT_ARGUMENTS,
    *POLICY_ARGUMENTS,
)


def model_request(options: Namespace) -> ModelRequest:
    return ModelRequest(
        options.name,
        _endpoint(options, options.secret_env),
        options.model,
        options.max_tokens,
        options.max_input_chars,
        options.cap_field,
        options.description,
        options.letter,
        options.drop,
        policy_change(options),
    )


def mcp_request(options: Namespace) -> McpRequest:
    choices = [each.partition("=") for each in options.tool]
    return McpRequest(
        options.name,
        _server(options),
        [name for name, _, _ in choices],
        options.all,
        _mapping((name, letter) for name, equals, letter in choices if equals),
        options.trust_annotations,
        drop=options.drop,
        policy=policy_change(options),
        list_timeout=options.list_timeout,
    )


def _server(options: Namespace) -> McpServer:
    kept = kept_server(options.name)
    if options.command or (kept and kept.program and not options.url):
        if _endpoint(options, "") != Endpoint():
            raise Invalid("A command takes no --url, and none of the options that go with one.", code="usage")
        secrets = _mapping(pair(each) if "=" in each else (each, each) for each in options.secret_env)
        program = Program(options.command, options.cwd, _mapping(options.env), secrets)
        return McpServer(program=program, keep_alive=options.keep_alive)
    if options.env or options.cwd or len(options.secret_env) > 1:
        raise Invalid("--env, --cwd and a second --secret-env go with --command.", code="usage")
    return McpServer(_endpoint(options, "".join(options.secret_env)), keep_alive=options.keep_alive)


def _endpoint(options: Namespace, bearer: str) -> Endpoint:
    pem = read_ca_file(options.ca_file)
    return Endpoint(
        options.url,
        options.allow_remote_execution,
        options.allow_private_network,
        pem,
        bearer,
        _mapping(options.secret_header),
        _mapping(options.secret_query),
        _mapping(options.header),
    )


def _mapping(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for name, value in pairs:
        if mapping.setdefault(name, value) != value:
            raise Invalid(f"{name} is given twice, with different values.", code="usage")
    return mapping
