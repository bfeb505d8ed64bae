"""Agents: named identities whose keys the node holds, each reached with a revocable token."""

from typing import Any

from django.db.models import QuerySet

from autopilot.errors import NotFound
from autopilot.home import mcp_url
from autopilot.lookup import by_id_prefix, by_name
from autopilot.models import Identity, Role
from autopilot.models.capabilities import LETTERS
from autopilot.models.identities import ToolList
from autopilot.options import Option, never, when_set, widened
from autopilot.people.clients import CLIENTS, client_config, http_config, limits_of
from autopilot.people.consents import client_as_json
from autopilot.people.identities import find_identity, identities
from autopilot.people.node import owner
from autopilot.people.persons import agents_of
from autopilot.text import shorten

CLIENT_OPTIONS = (
    Option(
        "client",
        "text",
        "Its MCP client",
        "Sets the size of answers, the wait and the length of names to suit it.",
        choices=list(CLIENTS),
        loosens=never,
    ),
    Option(
        "max_answer",
        "integer",
        "Largest answer",
        "In bytes. Past it, the agent gets the first part. Unset: by its client.",
        "BYTES",
        range=(2000, 2 << 20),
        loosens=never,
    ),
    Option(
        "wait",
        "number",
        "Longest wait",
        "In seconds, for a call's outcome. Unset: by its client.",
        "SECONDS",
        range=(0, 3600),
        loosens=never,
    ),
    Option(
        "max_name",
        "integer",
        "Longest tool name",
        "Unset: by its client.",
        "LENGTH",
        range=(24, 64),
        loosens=never,
    ),
)
AGENT_OPTIONS = (
    Option(
        "tool_list", "text", "How it meets its tools", "Over MCP.", choices=ToolList.values, loosens=never
    ),
    Option(
        "may_use_contacts",
        "flag",
        "Let it use my contacts' and devices' tools",
        "It calls them in your name.",
        flag="contacts",
        loosens=when_set,
    ),
    Option(
        "services",
        "texts",
        "Only these services",
        "It can use no other of this node, whatever it is granted. Empty: any.",
        metavar="SERVICE",
        loosens=widened,
    ),
    Option(
        "up_to",
        "text",
        "Highest letter",
        "It can use no tool above it, whatever it is granted.",
        choices=LETTERS,
        loosens=lambda before, after: LETTERS.index(after or "x") > LETTERS.index(before or "x"),
    ),
    *CLIENT_OPTIONS,
)


PERSON = Option("person", "text", "Whose agent it is", "By default yours. It cannot be changed.", "PERSON")


def agents_seen_by(viewer: Identity) -> QuerySet[Identity]:
    return (identities(Role.AGENT) if viewer.is_owner else agents_of(viewer)).select_related("person")


def find_agent(name: str, viewer: Identity) -> Identity:
    """Another person's looks just like one that does not exist."""
    if viewer.is_owner:
        return find_identity(name, Role.AGENT)
    own = agents_of(viewer)
    if found := by_name(own, name) or by_id_prefix(own, name, "agent"):
        return found
    raise NotFound(f"You have no agent {shorten(name, 64)}.")


def agent_as_json(agent: Identity) -> dict[str, Any]:
    return {
        "id": agent.id,
        "name": agent.name,
        "person": str(agent.person or owner()),
        "tool_list": agent.tool_list,
        "may_use_contacts": agent.may_use_contacts,
        "services": agent.services or None,
        "up_to": agent.up_to or None,
        "client": agent.client or None,
        **vars(limits_of(agent)),
        "oauth_client": client_as_json(agent),
        "created_at": agent.created_at.isoformat(),
    }


def credentials_as_json(agent: Identity, token: str) -> dict[str, Any]:
    """All that the agent needs, with the configuration in the form that MCP clients commonly read."""
    return {
        **agent_as_json(agent),
        "token": token,
        "mcp_url": mcp_url(),
        "mcp_config": http_config(mcp_url(), token),
        "client_config": client_config(agent, mcp_url(), token),
    }
