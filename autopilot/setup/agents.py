"""Agents: named identities whose keys the node holds, each reached with a revocable token."""

import os
from typing import Any

from django.utils import timezone

from autopilot.access.grants import withdraw_grants
from autopilot.crypto.cards import sign_card
from autopilot.crypto.keys import Keys
from autopilot.home import node_url
from autopilot.models import Identity, Role
from autopilot.models.identities import ToolList
from autopilot.people import audit
from autopilot.people.identities import check_name_is_free, seal_keys
from autopilot.people.node import identity_from
from autopilot.people.tokens import hash_token, token_from
from autopilot.store import write
from autopilot.terms_version import terms_changed


def add_agent(
    name: str, *, by: str, tool_list: str = ToolList.AUTO, may_use_contacts: bool = False
) -> tuple[Identity, str]:
    """The agent and its token, which cannot be shown again."""
    keys = Keys.generate()
    token = token_from(os.urandom(32))
    with write():
        check_name_is_free(name)
        agent = identity_from(sign_card(keys, name), Role.AGENT, name)
        agent.sealed_keys = seal_keys(keys)
        agent.token_hash = hash_token(token)
        agent.tool_list = tool_list
        agent.may_use_contacts = may_use_contacts
        agent.save()
        audit.record(by, "agent.add", agent, id=agent.id, may_use_contacts=may_use_contacts)
    return agent, token


def change_agent(
    agent: Identity, *, by: str, tool_list: str | None = None, may_use_contacts: bool | None = None
) -> None:
    """None keeps a setting."""
    asked = {"tool_list": tool_list, "may_use_contacts": may_use_contacts}
    changes = {name: value for name, value in asked.items() if value is not None}
    with write():
        Identity.objects.filter(id=agent.id).update(**changes)
        audit.record(by, "agent.change", agent, **changes)
        terms_changed()
    agent.refresh_from_db()


def replace_agent_token(agent: Identity, *, by: str) -> str:
    """The old token stops working. Grants and pending calls stay."""
    token = token_from(os.urandom(32))
    with write():
        Identity.objects.filter(id=agent.id, removed_at=None).update(token_hash=hash_token(token))
        audit.record(by, "token.rotate", agent)
        terms_changed()
    return token


def remove_agent(agent: Identity, *, by: str) -> None:
    """Ends its token, its grants and its pending calls."""
    with write():
        Identity.objects.filter(id=agent.id).update(removed_at=timezone.now(), token_hash=None)
        withdraw_grants(agent.grants.all(), "the holder was removed")
        audit.record(by, "agent.remove", agent, id=agent.id)
        terms_changed()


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
