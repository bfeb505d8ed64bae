"""Sharing an MCP server's tools. Over HTTP only: what names a local program is for the command line."""

import json
from collections.abc import Hashable, Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from autopilot.backends.mcp import Listing, McpRequest, McpServer, add_mcp, list_mcp_tools
from autopilot.backends.mcp.pins import stopped_revisions
from autopilot.backends.mcp.review import kept_server
from autopilot.doors.console.forms import text_field
from autopilot.doors.console.kinds import Kind
from autopilot.doors.console.pages import page
from autopilot.doors.console.payloads import excerpt, indented
from autopilot.doors.console.provide.endpoints import EndpointForm, as_fields, show_added
from autopilot.doors.console.terms import present_terms
from autopilot.errors import Invalid
from autopilot.models import Revision, Service
from autopilot.people.audit import CONSOLE

_LIST_SECONDS = 15


class McpKind(Kind):
    def address(self, service: Service) -> str:
        return _address(service.settings)

    def facts(self, revision: Revision) -> dict[str, str]:
        return {"Server": _address(revision.config["server"])}

    def edit_url(self, service: Service) -> str:
        return reverse("provide-mcp", query={"name": service.name}) if service.settings["endpoint"] else ""

    def readiness_keys(self, revisions: Sequence[Revision]) -> list[Hashable]:
        stopped = stopped_revisions()
        return [
            each.id if each.id in stopped else json.dumps(each.config.get("server")) for each in revisions
        ]


class McpForm(EndpointForm):
    url = text_field(
        "Address", "Its streamable HTTP endpoint.", example="https://mcp.example.com/mcp", required=True
    )


def provide_mcp(request: HttpRequest) -> HttpResponse:
    form = McpForm.of(request, initial=_initial(request.GET.get("name", "")))
    listing = None
    if form.is_valid():
        with form.showing_errors():
            name, server = form.cleaned_data["name"], McpServer(form.endpoint())
            listing = list_mcp_tools(name, server, by=CONSOLE, timeout=_LIST_SECONDS)
            if "share" in request.POST:
                return show_added(request, add_mcp(_chosen(request, form, server, listing), by=CONSOLE))
    rows = _rows(request, listing) if listing else None
    return page(request, "console/provide_mcp.html", {"form": form, "rows": rows})


def _initial(name: str) -> dict[str, Any]:
    kept = kept_server(name) if name.isprintable() else None
    return as_fields(name, kept.endpoint) | present_terms(name) if kept and kept.endpoint else {}


def _chosen(request: HttpRequest, form: McpForm, server: McpServer, listing: Listing) -> McpRequest:
    """Fields are named by fingerprint, so a tool that has changed since it was shown is not shared."""
    picked = {field: letter for field, letter in request.POST.items() if field.startswith("tool-") and letter}
    listed = {
        f"tool-{tool.definition.fingerprint}": tool for tool in listing.tools.values() if tool.definition
    }
    if not picked:
        raise Invalid("Give a letter to each tool that you want to share.")
    if picked.keys() - listed.keys():
        raise Invalid("The server has changed a tool since it was listed. Read the list again.")
    return McpRequest(
        listing.name,
        server,
        letters={listed[field].name: str(letter) for field, letter in picked.items()},
        fingerprints={listed[field].name: field.removeprefix("tool-") for field in picked},
        policy=form.policy(),
        list_timeout=_LIST_SECONDS,
    )


def _rows(request: HttpRequest, listing: Listing) -> list[dict[str, Any]]:
    return [
        tool
        | {
            "picked": request.POST.get(f"tool-{tool['fingerprint']}", ""),
            "schema": excerpt(indented(tool["input_schema"]), 20_000),
        }
        for tool in listing.as_json()["tools"]
    ]


def _address(server: dict[str, Any]) -> str:
    return str(server["endpoint"]["url"]) if server["endpoint"] else "A program on this computer"
