import os
import re
import sys
from argparse import Namespace
from urllib.parse import urlsplit

from django.conf import settings

from autopilot.access.terms import access_as_json
from autopilot.doors.cli import CommandGroup, Printout, action, argument, pretty, table
from autopilot.doors.cli.options import arguments_for, unset_arguments
from autopilot.doors.cli.plans import PLAN_ARGUMENTS, applied
from autopilot.errors import Invalid
from autopilot.home import home_path
from autopilot.models import Identity, Role
from autopilot.net import Reach, check_url
from autopilot.people.actors import COMMAND_LINE
from autopilot.people.agents import AGENT_OPTIONS, PERSON, agent_as_json
from autopilot.people.clients import TOKEN_VARIABLE, stdio_config
from autopilot.people.identities import find_identity, identities
from autopilot.people.persons import is_team
from autopilot.setup import agents
from autopilot.setup.plans import Report

_DEFAULT_URL = f"http://{settings.BNW_DEFAULT_HOST}:{settings.BNW_DEFAULT_PORT}/mcp"
_NAME = argument("name", metavar="NAME")
_SETTINGS = (*arguments_for(AGENT_OPTIONS, negatable=True), *PLAN_ARGUMENTS)


class Command(CommandGroup):
    help = "Add and remove the agents that may call your tools."

    @action(_NAME, *arguments_for([PERSON]), *_SETTINGS)
    def add(self, options: Namespace) -> Printout:
        """Add an agent, and print its token and a client configuration."""
        return applied(agents.add_agent(options.name, vars(options), by=COMMAND_LINE), options, _credentials)

    @action(_NAME)
    def show(self, options: Namespace) -> Printout:
        """List the tools that an agent can call: in which mode, and why."""
        agent = find_identity(options.name, Role.AGENT)
        tools = access_as_json(agent)
        cells = [[each["tool"], each["letter"], each["mode"] or "-", each["reason"]] for each in tools]
        text = (
            table(["TOOL", "LETTER", "MODE", "WHY"], cells)
            if tools
            else "It can call none of this node's tools."
        )
        shown = agent_as_json(agent)
        if agent.services or agent.up_to:
            text += f"\nCeiling: {', '.join(agent.services) or 'any service'}, up to {agent.up_to or 'x'}."
        if client := shown["oauth_client"]:
            state = "in" if client["signed_in"] else "out"
            text += f"\nIts client {client['name']}, at {client['redirect_uri']}, is signed {state}."
        return Printout(
            shown | {"tools": tools},
            text,
            f"To narrow that: bnw provider grant TOOL_OR_API {agent.id[:12]} --only",
        )

    @action(name="list")
    def list_agents(self, options: Namespace) -> Printout:
        """List the agents."""
        return _listing(list(identities(Role.AGENT)))

    @action(_NAME, *_SETTINGS, *unset_arguments(AGENT_OPTIONS), name="set")
    def change(self, options: Namespace) -> Printout:
        """Change an agent's settings."""
        change = agents.change_agent(find_identity(options.name, Role.AGENT), vars(options), by=COMMAND_LINE)
        return applied(change, options, lambda report: _listing([find_identity(report["id"])]))

    @action(_NAME, *PLAN_ARGUMENTS)
    def rotate(self, options: Namespace) -> Printout:
        """Give an agent a new token. The old one stops working."""
        agent = find_identity(options.name, Role.AGENT)
        return applied(agents.replace_agent_token(agent, by=COMMAND_LINE), options, _credentials)

    @action(_NAME, *PLAN_ARGUMENTS)
    def remove(self, options: Namespace) -> Printout:
        """End an agent's token, grants and pending requests."""
        agent = find_identity(options.name, Role.AGENT)
        removal = agents.remove_agent(agent, by=COMMAND_LINE)
        return applied(removal, options, lambda report: Printout(report, f"Removed the agent {agent}."))

    @action(
        argument("--url", help=f"the node's MCP URL (default: BNW_MCP_URL, or else {_DEFAULT_URL})"),
        argument(
            "--allow-private-network",
            action="store_true",
            help="the node is on your own network; also allows plain http there",
        ),
        needs_home=False,
    )
    def stdio(self, options: Namespace) -> None:
        """Connect an MCP client that speaks only stdio to a running node.

        It takes the agent's token from the environment variable BNW_AGENT_TOKEN, and never opens BNW_HOME.
        """
        from autopilot.doors.mcp.bridge import Bridge

        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch(r"bnw_[\w-]+", token, re.ASCII):
            raise Invalid(f"Set {TOKEN_VARIABLE} to the token that `bnw agent add` printed.", code="usage")
        url = (options.url or os.environ.get("BNW_MCP_URL") or _DEFAULT_URL).strip().rstrip("/")
        reach = Reach(allow_private_network=options.allow_private_network)
        check_url(url, reach)
        Bridge(url if urlsplit(url).path else f"{url}/mcp", token, reach, sys.stdout.buffer).carry(
            sys.stdin.buffer
        )


def _credentials(data: Report) -> Printout:
    token = data["token"]
    data["stdio_config"] = stdio_config(data["mcp_url"], token)
    text = (
        f"Agent    {data['name']} ({data['id']})\nToken    {token}  (shown this once)\n"
        f"MCP URL  {data['mcp_url']}\n\n"
    )
    if own := data["client_config"]:
        text += f"{own['where']}:\n{own['text']}"
    else:
        text += (
            f"For an MCP client:\n{pretty(data['mcp_config'])}\n\n"
            f"For one that speaks only stdio:\n{pretty(data['stdio_config'])}"
        )
    access = "`members` or `anyone`" if find_identity(data["id"]).outside_account else "`account` or wider"
    hint = (
        f"It can call tools whose access is {access}, and those you grant it.\n"
        f"Whoever can read {home_path()} is the owner, and so is an agent with a shell under this user.\n"
        "To hold such an agent to your terms, run the node as a user of its own."
    )
    return Printout(data, text, hint)


def _listing(rows: list[Identity]) -> Printout:
    data = {"agents": [agent_as_json(each) for each in rows]}
    if not rows:
        return Printout(data, "There are no agents yet.", "Add one: bnw agent add NAME")
    cells = [
        [each.id[:12], each.name, each.tool_list, "yes" if each.may_use_contacts else "no"] for each in rows
    ]
    headers = ["ID", "NAME", "TOOL LIST", "USES CONTACTS"]
    if is_team():
        headers += ["PERSON"]
        cells = [[*row, each["person"]] for row, each in zip(cells, data["agents"], strict=True)]
    return Printout(data, table(headers, cells))
