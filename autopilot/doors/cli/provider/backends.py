"""`bnw provider add-mcp` and `add-model`."""

import difflib
import shlex
from argparse import SUPPRESS, ArgumentTypeError, Namespace
from typing import Any

from autopilot.access.policies import TERMS_OPTIONS
from autopilot.backends.inference.model import MODEL_OPTIONS
from autopilot.backends.inference.sharing import LETTER, add_model
from autopilot.backends.mcp.review import LIST_SECONDS, Listing, endpoint_for_sign_in, list_mcp_tools
from autopilot.backends.mcp.server import HTTP_OPTIONS, KIND, PROGRAM_OPTIONS
from autopilot.backends.mcp.sharing import CHOICE_OPTIONS, add_mcp
from autopilot.doors.cli import Printout, action, argument, pretty, table
from autopilot.doors.cli.arguments import seconds
from autopilot.doors.cli.options import arguments_for, mapping, unset_arguments
from autopilot.doors.cli.plans import PLAN_ARGUMENTS, applied, shared_printout
from autopilot.doors.cli.sign_in import BROWSER_ARGUMENTS, sign_in
from autopilot.errors import Invalid, NotReady
from autopilot.options import touches
from autopilot.people.actors import COMMAND_LINE
from autopilot.setup.services import kept_settings
from autopilot.text import shorten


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


_NAME = argument("name", metavar="NAME", help="your name for it, which prefixes its tools")
_MCP_OPTIONS = (*HTTP_OPTIONS, *PROGRAM_OPTIONS, *TERMS_OPTIONS)
_MODEL_OPTIONS = (*MODEL_OPTIONS, LETTER, *TERMS_OPTIONS)


class BackendActions:
    @action(
        _NAME,
        argument(
            "--command", type=_words, default=SUPPRESS, help="the command that starts the server, in quotes"
        ),
        argument(
            "--tool",
            action="extend",
            nargs="+",
            default=[],
            metavar="TOOL[=r|w|x]",
            help="share this tool; its letter is x unless you give one",
        ),
        *arguments_for(CHOICE_OPTIONS),
        argument(
            "--secret-env",
            action="append",
            default=[],
            metavar="[VARIABLE=]SECRET",
            help="a secret for the command's environment; with --url, the token, key or password",
        ),
        *arguments_for(
            [each for each in _MCP_OPTIONS if each.name not in ("command", "secret_env", "secret_variables")]
        ),
        argument(
            "--list-timeout",
            type=seconds,
            default=LIST_SECONDS,
            metavar="SECONDS",
            help=f"how long to wait for the list of tools now (default: {LIST_SECONDS})",
        ),
        *BROWSER_ARGUMENTS,
        *unset_arguments(_MCP_OPTIONS),
        *PLAN_ARGUMENTS,
    )
    def add_mcp(self, options: Namespace) -> Printout:
        """Share tools of an MCP server, or list them.

        Without --tool or --all, this lists the server's tools, shows what has changed in those that are
        shared, and changes nothing. Adding again keeps ids, grants and the settings that it does not repeat.
        With --auth oauth it first signs in, if it must.
        """
        given = _mcp_settings(options)
        sharing = options.tool or given.get("all")
        if not sharing and touches(given, TERMS_OPTIONS):
            raise Invalid("A policy needs tools to apply to. Add --tool or --all.", code="usage")
        try:
            listing = list_mcp_tools(options.name, given, by=COMMAND_LINE)
        except NotReady as error:
            if error.code != "sign_in_needed":
                raise
            sign_in(endpoint_for_sign_in(options.name, given, by=COMMAND_LINE), options)
            listing = list_mcp_tools(options.name, given, by=COMMAND_LINE)
        if not sharing:
            return _listed(listing)
        return applied(add_mcp(listing, given, by=COMMAND_LINE), options, shared_printout, previews=True)

    @action(_NAME, *arguments_for(_MODEL_OPTIONS), *unset_arguments(_MODEL_OPTIONS), *PLAN_ARGUMENTS)
    def add_model(self, options: Namespace) -> Printout:
        """Share a chat model behind an OpenAI-compatible endpoint, as the tool NAME_chat.

        Adding again keeps its id, grants and the settings that it does not repeat.
        """
        return applied(
            add_model(options.name, vars(options), by=COMMAND_LINE), options, shared_printout, previews=True
        )


def _mcp_settings(options: Namespace) -> dict[str, Any]:
    given, choices = dict(vars(options)), [each.partition("=") for each in options.tool]
    given["tools"] = [name for name, _, _ in choices]
    given["letters"] = mapping((name, letter) for name, equals, letter in choices if equals)
    secrets = given.pop("secret_env")
    is_program = "command" in given or (
        kept_settings(options.name, KIND).get("program") and "url" not in given
    )
    if is_program or len(secrets) > 1:
        return given | {
            "secret_variables": mapping(
                each.split("=", 1) if "=" in each else (each, each) for each in secrets
            )
        }
    return given | {"secret_env": "".join(secrets)}


def _listed(listing: Listing) -> Printout:
    data = listing.as_json()
    rows = [
        (
            tool["name"],
            tool["status"],
            tool["shared"] and tool["shared"]["letter"],
            tool["claimed_letter"],
            f"Cannot be shared. {tool['reason']}" if tool["reason"] else shorten(tool["summary"] or "", 70),
        )
        for tool in data["tools"]
    ]
    if not rows:
        return Printout(data, "The server has no tools.")
    sections = [table(["TOOL", "STATUS", "LETTER", "CLAIMS", "SUMMARY"], rows)]
    sections += [_difference(tool) for tool in data["tools"] if tool["status"] == "changed"]
    hint = (
        "Nothing was changed. To share, repeat this with --all, or with --tool TOOL or TOOL=r|w|x for each."
    )
    return Printout(data, "\n\n".join(sections), hint)


def _difference(tool: dict[str, Any]) -> str:
    before, after = (
        [*side["description"].strip().splitlines(), *pretty(side["input_schema"]).splitlines()]
        for side in (tool["shared"], tool)
    )
    lines = list(difflib.unified_diff(before, after, "as shared", "on the server", lineterm=""))
    changes = "\n".join(lines) or "Its title, output schema or annotations differ."
    return f"{tool['name']} has changed:\n{changes}"
