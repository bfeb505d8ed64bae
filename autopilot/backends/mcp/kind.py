import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

from django.urls import reverse

from autopilot.access.capabilities import Label, Tool
from autopilot.access.selection import tools_of
from autopilot.backends.mcp.catalog import Definition
from autopilot.backends.mcp.pins import Pin
from autopilot.backends.mcp.review import list_mcp_tools, wanted_server
from autopilot.backends.mcp.server import HTTP_OPTIONS, KIND, PROGRAM_OPTIONS, McpServer
from autopilot.backends.mcp.sharing import listed_tool, mcp_offering, standing_label
from autopilot.errors import Invalid, within
from autopilot.models import Capability, Revision, Service
from autopilot.models.capabilities import Stop
from autopilot.options import Option, Settings, only
from autopilot.people.actors import Actor
from autopilot.schemas import read_json
from autopilot.services.connection import Connection
from autopilot.setup.kinds import KeepFile, Kind, Offering, Wanted
from autopilot.setup.services import kept_settings, shared_under, tool_name
from autopilot.text import shorten, suggestion

_DOCUMENT = Option("document", "text", "Its tools as they were reviewed", "Without it, the server is asked.")


class McpKind(Kind):
    key, title, icon = "mcp", "MCP server", "server"
    options = (*HTTP_OPTIONS, *PROGRAM_OPTIONS, _DOCUMENT)

    def settings(self, stored: dict[str, Any]) -> dict[str, Any]:
        server = McpServer.load(stored)
        connection = server.endpoint.connection if server.endpoint else Connection()
        reached = server.program.settings if server.program else connection.settings
        return reached | {"url": connection.server, "server": "", "keep_alive": server.keep_alive}

    def export(self, service: Service, tools: Sequence[Capability], keep: KeepFile) -> list[dict[str, Any]]:
        """With the pins, so that applying it needs no server, and accepts no tool that nobody reviewed."""
        pins = {
            each.operation: {
                "fingerprint": Pin.of(each.revision).fingerprint,
                "summary": each.revision.summary,
                "description": each.revision.description,
                "input_schema": json.loads(each.revision.input_schema),
                "destructive": each.revision.destructive,
            }
            for each in tools
        }
        path = keep(json.dumps({"version": 1, "tools": pins}, indent=2).encode() + b"\n")
        return [each | {"document": path} for each in super().export(service, tools, keep)]

    def prepare(self, wanted: Wanted, by: Actor) -> Callable[[], Offering]:
        name, shared = wanted.name, shared_under(wanted.name)
        given = {**wanted.settings, "unset": [each.name for each in self.options]}
        kept = McpServer.load(kept_settings(name, KIND))
        unchanged = kept.program and only(given, PROGRAM_OPTIONS) == only(
            kept.program.settings, PROGRAM_OPTIONS
        )
        server = kept.changed(name, given) if unchanged else wanted_server(name, given, by)
        known = _pinned(wanted) if "document" in given else _listed(name, given, by)
        tools = []
        for operation, entry in wanted.tools.items():
            with within("tools", operation):
                if (tool := known.get(operation)) is None:
                    raise Invalid(f"There is no tool {shorten(operation, 80)}.{suggestion(operation, known)}")
            earlier = None if wanted.prune and "letter" not in entry else shared.get(operation)
            label = standing_label(earlier, tool.config["fingerprint"], destructive=tool.label.destructive)
            tools.append(
                replace(tool, label=label.corrected(entry["letter"]) if "letter" in entry else label)
            )
        return lambda: mcp_offering(name, server, tools)

    def edit_url(self, service: Service) -> str:
        on_http = kept_settings(service.name, KIND)["connection"]
        return reverse("provide-mcp", query={"name": service.name}) if on_http else ""

    def readiness_keys(self, revisions: Sequence[Revision]) -> list[Hashable]:
        stopped = set(Stop.objects.values_list("revision", flat=True))
        return [
            each.id if each.id in stopped else json.dumps(each.config | {"tool": "", "fingerprint": ""})
            for each in revisions
        ]


def _listed(name: str, given: Settings, by: Actor) -> dict[str, Tool]:
    """A tool that has changed stays as it was reviewed."""
    listed = list_mcp_tools(name, given, by=by).tools.values()
    tools = {
        each.name: listed_tool(name, each.definition, {}, None)
        for each in listed
        if each.definition and not each.fault
    }
    return tools | {each.operation: Tool.of(each) for each in tools_of(name)}


def _pinned(wanted: Wanted) -> dict[str, Tool]:
    path = wanted.settings["document"]
    match read_json(wanted.read(path), what=path):
        case {"version": 1, "tools": dict(pins)}:
            return {operation: _pinned_tool(wanted.name, operation, pin) for operation, pin in pins.items()}
    raise Invalid(f"{path} is not a list of tools that `bnw node export` wrote.")


def _pinned_tool(service: str, operation: str, pin: object) -> Tool:
    match pin:
        case {
            "fingerprint": str(fingerprint),
            "summary": str(summary),
            "description": str(description),
            "input_schema": dict(schema),
            "destructive": bool(destructive),
        } if not Definition(operation, "", "", schema, None, None, None).fault:
            config, label = {"fingerprint": fingerprint}, Label(destructive=destructive)
            return Tool(operation, tool_name(service, operation), schema, config, label, summary, description)
    raise Invalid(f"The tool {shorten(operation, 80)} is not as `bnw node export` wrote it.")
