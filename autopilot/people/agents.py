"""Agents: named identities whose keys the node holds, each reached with a revocable token."""

from typing import Any

from autopilot.home import node_url
from autopilot.models import Identity
from autopilot.models.identities import ToolList
from autopilot.options import Option, never, when_set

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
)


def agent_as_json(agent: Identity) -> dict[str, Any]:
    return {
        "id": agent.id,
        "name": agent.name,
        "tool_list": agent.tool_list,
        "may_use_contacts": agent.may_use_contacts,
        "created_at": agent.created_at.isoformat(),
    }


def mcp_url() -> str:
    return f"{node_url()}/mcp"


def credentials_as_json(agent: Identity, token: str) -> dict[str, Any]:
    """All that the agent needs, with the configuration in the form that MCP clients commonly read."""
    server = {"type": "http", "url": mcp_url(), "headers": {"Authorization": f"Bearer {token}"}}
    return {
        **agent_as_json(agent),
        "token": token,
        "mcp_url": mcp_url(),
        "mcp_config": {"mcpServers": {"bnw": server}},
    }
