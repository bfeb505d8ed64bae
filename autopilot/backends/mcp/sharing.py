"""Sharing chosen tools of an MCP server."""

from dataclasses import replace

from autopilot.access.capabilities import Label, Tool
from autopilot.access.selection import tools_of
from autopilot.backends.mcp.catalog import Definition
from autopilot.backends.mcp.pins import Pin
from autopilot.backends.mcp.review import ListedTool, Listing, wanted_server
from autopilot.backends.mcp.server import KIND, McpServer
from autopilot.errors import Conflict, Invalid, NotFound
from autopilot.models import Capability
from autopilot.models.capabilities import Stop
from autopilot.options import Option, Settings
from autopilot.people.actors import Actor
from autopilot.setup.kinds import Offering
from autopilot.setup.plans import Action
from autopilot.setup.services import share_tools, shared_under, tool_name
from autopilot.text import shorten, suggestion

CHOICE_OPTIONS = (
    Option("all", "flag", "Share every tool", "But none that has changed since it was shared."),
    Option("trust_annotations", "flag", "Take the letters that the server claims for these tools"),
)


def add_mcp(listing: Listing, given: Settings, *, by: Actor) -> Action:
    """Pin tools as they were listed. The name's other tools keep their pins, and move to this server.

    `given` chooses them: `tools` by the server's names; `letters`, the owner's word on some; and `all`, every
    other one but those that have changed. `fingerprints` are from the listing that the owner read.
    """
    chosen, skipped = _choose(listing, given)

    def offer() -> Offering:
        shared = shared_under(listing.name)
        tools = [listed_tool(listing.name, each, given, shared.get(each.name)) for each in chosen]
        resumed = [shared[each.name].revision_id for each in chosen if each.name in shared]
        offering = mcp_offering(listing.name, wanted_server(listing.name, given, by), tools)
        return replace(
            offering, skipped=skipped, then=lambda _: Stop.objects.filter(revision__in=resumed).delete()
        )

    return share_tools(offer, given, by=by)


def mcp_offering(name: str, server: McpServer, tools: list[Tool]) -> Offering:
    """Each tool's configuration need only have its fingerprint."""

    def pinned(tool: Tool) -> Tool:
        return replace(tool, config=Pin(name, server, tool.operation, tool.config["fingerprint"]).dump())

    chosen = {each.operation for each in tools}
    others = [Tool.of(each) for each in tools_of(name) if each.operation not in chosen]
    return Offering(name, KIND, server.dump(), list(map(pinned, tools)), list(map(pinned, others)))


def listed_tool(service: str, definition: Definition, given: Settings, earlier: Capability | None) -> Tool:
    label = standing_label(earlier, definition.fingerprint, destructive=bool(definition.destructive))
    if letter := given.get("letters", {}).get(definition.name):
        label = label.corrected(letter)
    elif given.get("trust_annotations") and definition.claimed_letter and not label.confirmed:
        # The server's word never loosens what the owner said of an earlier form of the tool.
        said = earlier.revision.letter if earlier and earlier.revision.confirmed else "r"
        label = label.corrected(max(definition.claimed_letter, said))
        label = replace(label, reason="From the server's annotations, which the owner trusts.")
    return Tool(
        definition.name,
        tool_name(service, definition.name),
        definition.schema,
        {"fingerprint": definition.fingerprint},
        label,
        definition.summary,
        definition.description,
    )


def standing_label(earlier: Capability | None, fingerprint: str, *, destructive: bool) -> Label:
    """What the owner said of a tool holds for as long as it is the same tool."""
    if earlier and earlier.revision.confirmed and Pin.of(earlier.revision).fingerprint == fingerprint:
        return Label.of(earlier.revision)
    return Label(destructive=destructive, reason="Nothing but the server's own word says what it does.")


def _choose(listing: Listing, given: Settings) -> tuple[list[Definition], dict[str, str]]:
    named = dict.fromkeys([*given.get("tools", ()), *given.get("letters", ())])
    if not (named or given.get("all")):
        raise Invalid("Choose the tools to share, by name or all of them.")
    for name in named:
        if name not in listing.tools:
            raise NotFound(
                f"The server has no tool {shorten(name, 80)}.{suggestion(name, listing.tools)}",
                code="unknown_tool",
            )
    chosen, skipped = [], {}
    for name in listing.tools if given.get("all") else named:
        tool = listing.tools[name]
        reason = _obstacle(tool, named=name in named)
        if reason and name in named:
            raise Invalid(f"{name} cannot be shared. {reason}", code="not_shareable")
        if reason or tool.definition is None:
            skipped[name] = reason
        elif given.get("fingerprints", {}).get(name) not in (None, tool.definition.fingerprint):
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
