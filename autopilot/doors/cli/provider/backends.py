"""`bnw provider add-mcp` and `add-model`."""

import difflib
from argparse import Namespace
from typing import Any

from autopilot.backends.inference import add_model
from autopilot.backends.mcp import Listing, add_mcp, list_mcp_tools
from autopilot.backends.publishing import Added
from autopilot.doors.cli import Printout, action, pretty, table
from autopilot.doors.cli.provider.backend_arguments import (
    MCP_ARGUMENTS,
    MODEL_ARGUMENTS,
    mcp_request,
    model_request,
)
from autopilot.errors import Invalid
from autopilot.models import Audience, Mode
from autopilot.people.audit import COMMAND_LINE
from autopilot.text import plural, shorten


class BackendActions:
    @action(*MCP_ARGUMENTS)
    def add_mcp(self, options: Namespace) -> Printout:
        """Share tools of an MCP server, or list them.

        Without --tool or --all, this lists the server's tools, shows what has changed in those that are
        shared, and changes nothing. Adding again keeps ids, grants and the settings that it does not repeat.
        """
        request = mcp_request(options)
        if request.tools or request.letters or request.all:
            return _added(add_mcp(request, by=COMMAND_LINE))
        if request.policy.as_fields():
            raise Invalid("A policy needs tools to apply to. Add --tool or --all.", code="usage")
        return _listed(
            list_mcp_tools(
                request.name, request.server, by=COMMAND_LINE, drop=request.drop, timeout=request.list_timeout
            )
        )

    @action(*MODEL_ARGUMENTS)
    def add_model(self, options: Namespace) -> Printout:
        """Share a chat model behind an OpenAI-compatible endpoint, as the tool NAME_chat.

        Adding again keeps its id, grants and the settings that it does not repeat.
        """
        return _added(add_model(model_request(options), by=COMMAND_LINE))


def _added(added: Added) -> Printout:
    tools = added.capabilities
    rows = [
        (added.statuses[c.operation], c.revision.letter, c.effective_mode, c.audience, c.tool) for c in tools
    ]
    sections = [table(["STATUS", "LETTER", "MODE", "ACCESS", "TOOL"], rows)]
    if added.skipped:
        sections.append(table(["SKIPPED", "WHY"], added.skipped.items()))
    sections.append(f"Shared {plural(len(tools), 'tool')} as {added.name}.")
    data = added.as_json()
    steps = list(data["needs"])
    if any(each.mode == Mode.MANUAL for each in tools):
        steps.append(f"To have reads run unasked: bnw provider policy {added.name} --mode ask --auto-up-to r")
    if any(each.audience == Audience.GRANTS for each in tools):
        steps.append(f"To let your agents call: bnw provider policy {added.name} --access account")
    steps.append(f"Try it: bnw invoke call {tools[0].tool} input.json")
    return Printout(data, "\n\n".join(sections), "\n".join(steps))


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
