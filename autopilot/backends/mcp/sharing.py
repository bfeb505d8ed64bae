"""Sharing chosen tools of an MCP server."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from autopilot.access.capabilities import Label, Tool
from autopilot.access.policies import PolicyChange, set_policy
from autopilot.backends.mcp.catalog import Definition
from autopilot.backends.mcp.pins import Pin, resume
from autopilot.backends.mcp.review import LIST_SECONDS, ListedTool, Listing, list_mcp_tools
from autopilot.backends.mcp.server import KIND, McpServer
from autopilot.backends.publishing import (
    Added,
    owners_label,
    publish_tools,
    shared_under,
    tool_name,
)
from autopilot.errors import Conflict, Invalid, NotFound
from autopilot.models import Capability
from autopilot.store import write
from autopilot.text import shorten, suggestion


@dataclass(frozen=True)
class McpRequest:
    name: str
    server: McpServer = field(default_factory=McpServer)
    tools: Sequence[str] = ()  # By the server's names.
    all: bool = False  # Also every other tool, but none that has changed since it was shared.
    letters: Mapping[str, str] = field(default_factory=dict)  # The owner's word. It chooses the tool too.
    trust_annotations: bool = False
    fingerprints: Mapping[str, str] = field(default_factory=dict)  # From the listing that the owner read.
    drop: Sequence[str] = ()  # Names of kept secrets, headers and variables to do without.
    policy: PolicyChange = field(default_factory=PolicyChange)
    list_timeout: float = LIST_SECONDS


def add_mcp(request: McpRequest, *, by: str) -> Added:
    """Pin the chosen tools as the server now defines them, and set their policy: all of it, or nothing.

    The name's other tools keep their pins, and move to the server as it is now given.
    """
    if not (request.tools or request.letters or request.all):
        raise Invalid("Choose the tools to share, by name or all of them.")
    name = request.name
    listing = list_mcp_tools(name, request.server, by=by, drop=request.drop, timeout=request.list_timeout)
    chosen, skipped = _choose(listing, request)
    with write():
        shared = shared_under(name)
        tools = [_tool(each, listing.server, request, shared.pop(each.name, None)) for each in chosen]
        tools += [_moved(each, listing.server) for each in shared.values()]
        capabilities, statuses = publish_tools(name, KIND, asdict(listing.server), tools, by=by)
        capabilities = capabilities[: len(chosen)]
        resume(capabilities)
        set_policy(capabilities, request.policy, by=by)
    return Added(name, capabilities, statuses, skipped)


def _choose(listing: Listing, request: McpRequest) -> tuple[list[Definition], dict[str, str]]:
    named = dict.fromkeys([*request.tools, *request.letters])
    for name in named:
        if name not in listing.tools:
            raise NotFound(
                f"The server has no tool {shorten(name, 80)}.{suggestion(name, listing.tools)}",
                code="unknown_tool",
            )
    chosen, skipped = [], {}
    for name in listing.tools if request.all else named:
        tool = listing.tools[name]
        reason = _obstacle(tool, named=name in named)
        if reason and name in named:
            raise Invalid(f"{name} cannot be shared. {reason}", code="not_shareable")
        if reason or tool.definition is None:
            skipped[name] = reason
        elif request.fingerprints.get(name, tool.definition.fingerprint) != tool.definition.fingerprint:
            raise Conflict(f"{name} has changed since it was listed. List it again.", code="tool_changed")
        else:
            chosen.append(tool.definition)
    if not chosen:
        reasons = "".join(f" {name}: {reason}" for name, reason in list(skipped.items())[:3])
        raise Invalid(f"The server has no tool that can be shared.{reasons}", code="not_shareable")
    return chosen, skipped


def _obstacle(tool: ListedTool, *, named: bool) -> str:
    if tool.status == "gone":
        return "The server no longer has it."
    if tool.status == "changed" and not (named or tool.fault):
        return "It has changed since it was shared. Review it, then share it by name."
    return tool.fault


def _tool(definition: Definition, server: McpServer, request: McpRequest, earlier: Capability | None) -> Tool:
    return Tool(
        definition.name,
        tool_name(request.name, definition.name),
        definition.schema,
        Pin(request.name, server, definition.name, definition.fingerprint).dump(),
        _label(definition, request, earlier),
        definition.summary,
        definition.description,
    )


def _label(definition: Definition, request: McpRequest, earlier: Capability | None) -> Label:
    destructive = bool(definition.destructive)
    if definition.name in request.letters:
        return owners_label(request.letters[definition.name], destructive=destructive)
    # What the owner said of a tool holds for as long as it is the same tool.
    if (
        earlier
        and earlier.revision.confirmed
        and Pin.of(earlier.revision).fingerprint == definition.fingerprint
    ):
        return Label.of(earlier.revision)
    if request.trust_annotations and definition.claimed_letter:
        label = owners_label(definition.claimed_letter, destructive=destructive)
        return replace(label, reason="From the server's annotations, which the owner trusts.")
    return Label(destructive=destructive, reason="Nothing but the server's own word says what it does.")


def _moved(capability: Capability, server: McpServer) -> Tool:
    revision = capability.revision
    return Tool(
        capability.operation,
        capability.tool,
        json.loads(revision.input_schema),
        replace(Pin.of(revision), server=server).dump(),
        Label.of(revision),
        revision.summary,
        revision.description,
    )
