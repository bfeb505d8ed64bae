"""Sharing an MCP server's tools. Over HTTP only: what names a local program is for the command line."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from autopilot.backends.mcp.review import Listing, list_mcp_tools
from autopilot.backends.mcp.server import HTTP_OPTIONS, KIND
from autopilot.backends.mcp.sharing import add_mcp
from autopilot.doors.console.pages import page
from autopilot.doors.console.payloads import excerpt, indented
from autopilot.doors.console.provide.form import ServiceForm, service_to_edit, share_from
from autopilot.errors import Invalid
from autopilot.people.actors import CONSOLE
from autopilot.services.secrets import as_if_stored

_LIST_SECONDS = 15


class McpForm(ServiceForm):
    options = HTTP_OPTIONS


def provide_mcp(request: HttpRequest) -> HttpResponse:
    form = McpForm.of(
        request, service=service_to_edit(request.GET.get("name", ""), KIND), first={"auth": "bearer"}
    )
    listing = None
    if form.is_valid():
        with form.showing_errors():
            given, secrets = form.change()
            with as_if_stored(secrets):
                listing = list_mcp_tools(given["name"], given | {"list_timeout": _LIST_SECONDS}, by=CONSOLE)
            if request.POST.keys() & {"share", "plan"}:
                return share_from(
                    request, add_mcp(listing, given | _chosen(request, listing), by=CONSOLE), secrets
                )
    rows = _rows(request, listing) if listing else None
    return page(request, "console/provide_mcp.html", {"form": form, "rows": rows})


def _chosen(request: HttpRequest, listing: Listing) -> dict[str, Any]:
    """Fields are named by fingerprint, so a tool that has changed since it was shown is not shared."""
    picked = {field: letter for field, letter in request.POST.items() if field.startswith("tool-") and letter}
    listed = {
        f"tool-{tool.definition.fingerprint}": tool for tool in listing.tools.values() if tool.definition
    }
    unchanged = [tool.name for tool in listing.tools.values() if tool.status == "shared"]
    if not (picked or unchanged):
        raise Invalid("Give a letter to each tool that you want to share.")
    if picked.keys() - listed.keys():
        raise Invalid("The server has changed a tool since it was listed. Read the list again.")
    letters = {listed[field].name: str(letter) for field, letter in picked.items()}
    return {"letters": letters, "tools": [] if picked else unchanged}


def _rows(request: HttpRequest, listing: Listing) -> list[dict[str, Any]]:
    return [
        tool
        | {
            "picked": request.POST.get(f"tool-{tool['fingerprint']}", ""),
            "schema": excerpt(indented(tool["input_schema"]), 20_000),
        }
        for tool in listing.as_json()["tools"]
    ]
