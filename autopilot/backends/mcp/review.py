"""Asking a server for its tools, and comparing them with those that are shared."""

import json
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from autopilot.backends.mcp.catalog import Definition
from autopilot.backends.mcp.http import noting_answers
from autopilot.backends.mcp.pins import Pin, is_stopped
from autopilot.backends.mcp.server import KIND, McpServer
from autopilot.errors import CallFailed, Forbidden, Invalid, NotReady
from autopilot.models import Capability
from autopilot.net.dialling import Deadline
from autopilot.options import Settings
from autopilot.people.actors import COMMAND_LINE, Actor
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth import tokens
from autopilot.services.oauth.renewal import renew
from autopilot.services.oauth.sign_in import sign_in_now
from autopilot.setup.services import kept_settings, shared_under

LIST_SECONDS = 60


@dataclass(frozen=True)
class ListedTool:
    name: str
    definition: Definition | None  # None once the server has dropped it.
    capability: Capability | None
    fault: str = ""  # Why it cannot be shared.

    @property
    def status(self) -> str:
        """available, shared, changed, gone, or stopped: it was changed or gone, and is now as it was."""
        if self.capability is None:
            return "available"
        if self.definition is None:
            return "gone"
        if self.definition.fingerprint != Pin.of(self.capability.revision).fingerprint:
            return "changed"
        return "stopped" if is_stopped(self.capability.revision) else "shared"

    def as_json(self) -> dict[str, Any]:
        now, shared = self.definition, self.capability
        return {
            "name": self.name,
            "status": self.status,
            "summary": now.summary if now else None,
            "description": now.description if now else None,
            "input_schema": now.schema if now and not self.fault else None,
            "fingerprint": now.fingerprint if now else None,
            "claimed_letter": now.claimed_letter if now else None,
            "shareable": now is not None and not self.fault,
            "reason": self.fault or None,
            "shared": shared
            and {
                "id": shared.id,
                "tool": shared.tool,
                "letter": shared.revision.letter,
                "description": shared.revision.description,
                "input_schema": json.loads(shared.revision.input_schema),
            },
        }


@dataclass(frozen=True)
class Listing:
    name: str
    server: McpServer
    tools: dict[str, ListedTool]

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, "tools": [tool.as_json() for tool in self.tools.values()]}


def wanted_server(name: str, given: Settings, by: Actor) -> McpServer:
    by.check_owner()
    kept = McpServer.load(kept_settings(name, KIND))
    # A token or a browser session that could start a program would be worth a shell.
    if by != COMMAND_LINE and (given.get("command") or kept.program):
        raise Forbidden("A server that is started by a command is managed from the command line alone.")
    return kept.changed(name, given)


def list_mcp_tools(name: str, given: Settings, *, by: Actor) -> Listing:
    """Connects to the server, or starts it, and changes no terms."""
    server, shared = wanted_server(name, given, by), shared_under(name)
    if server.endpoint and server.endpoint.oauth:
        _have_token(server.endpoint, by)
    tools = {
        each.name: ListedTool(each.name, each, shared.get(each.name), each.fault)
        for each in _definitions(server, given.get("list_timeout", LIST_SECONDS))
    }
    gone = {each: ListedTool(each, None, shared[each]) for each in shared if each not in tools}
    return Listing(name, server, tools | gone)


def endpoint_for_sign_in(name: str, given: Settings, *, by: Actor) -> Endpoint:
    """The sign-in is found again when the server is listed or shared with the same settings."""
    endpoint = wanted_server(name, given, by).endpoint
    if not (endpoint and endpoint.oauth):
        raise Invalid(f"{name} has no sign-in. Give --auth oauth.", code="not_oauth")
    return endpoint


def _have_token(endpoint: Endpoint, by: Actor) -> None:
    sign_in, client = tokens.reserve(endpoint.client), endpoint.client
    if not client.by_browser and not tokens.is_usable(sign_in, endpoint):
        sign_in_now(endpoint, by=by)
    elif sign_in.service_id is None and (problem := tokens.problem_with(sign_in, endpoint)):
        advice = f"Run `bnw provider add-mcp {client.api}` with these settings, which signs in."
        raise NotReady(f"{problem} {advice}", code="sign_in_needed")
    else:
        renew(endpoint)


def _definitions(server: McpServer, timeout: float) -> list[Definition]:
    from autopilot.backends.mcp.session import Session

    credentials = server.credentials()
    session = Session(server, credentials)
    try:
        with closing(session), noting_answers(credentials):
            return [each.redacted(credentials.secrets) for each in session.tools(Deadline(timeout)).values()]
    except CallFailed as failure:
        said = session.channel.last_words()
        raise CallFailed(
            f"The server's tools could not be listed. {failure.cause}" + (said and f" It wrote:\n{said}"),
            code="credentials_refused" if failure.code == "credentials_refused" else "server_failed",
        ) from None
