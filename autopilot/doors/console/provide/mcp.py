"""Sharing an MCP server's tools. Over HTTP only: what names a local program is for the command line."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from autopilot.backends.mcp.review import Listing, endpoint_for_sign_in, list_mcp_tools
from autopilot.backends.mcp.server import HTTP_OPTIONS, KIND
from autopilot.backends.mcp.sharing import add_mcp
from autopilot.doors.console.pages import page
from autopilot.doors.console.payloads import excerpt, indented
from autopilot.doors.console.provide.form import ServiceForm, service_to_edit, share_from
from autopilot.doors.console.service_sign_in import COME_BACK_TO, callback_url
from autopilot.doors.console.visitors import actor
from autopilot.errors import Invalid, NotReady
from autopilot.net import origin_of
from autopilot.services.oauth.sign_in import begin_sign_in
from autopilot.services.secrets import as_if_stored
from autopilot.setup.secrets import set_secret

_LIST_SECONDS = 15
_DRAFT = "MCP server being signed in to"


class McpForm(ServiceForm):
    options, auth_kinds = HTTP_OPTIONS, (*ServiceForm.auth_kinds, "oauth")


def provide_mcp(request: HttpRequest) -> HttpResponse:
    service = service_to_edit(request.GET.get("name", ""), KIND)
    kept = request.session.pop(_DRAFT, None) if "signed-in" in request.GET else None
    posted = request.POST if request.method == "POST" else kept
    form, listing, sign_in_at = McpForm(posted, service=service, first={"auth": "bearer"}), None, ""
    if form.is_valid():
        with form.showing_errors():
            given, secrets = form.change()
            with as_if_stored(secrets):
                listing = _listed(request, given)
            if listing is None and request.method == "POST":
                sign_in_at = _begin_sign_in(request, given, secrets)
            elif listing and request.POST.keys() & {"share", "plan"}:
                return share_from(
                    request, add_mcp(listing, given | _chosen(request, listing), by=actor(request)), secrets
                )
    context = {
        "form": form,
        "rows": _rows(request, listing) if listing else None,
        "sign_in_at": sign_in_at,
        "issuer": sign_in_at and origin_of(sign_in_at),
        "callback": callback_url(request),
        "sign_in_advice": "Or leave all of this empty, and the node registers itself if the issuer allows.",
    }
    return page(request, "console/provide_mcp.html", context)


def _listed(request: HttpRequest, given: dict[str, Any]) -> Listing | None:
    """None if the owner must first sign in with the browser."""
    try:
        return list_mcp_tools(given["name"], given | {"list_timeout": _LIST_SECONDS}, by=actor(request))
    except NotReady as error:
        if error.code == "sign_in_needed":
            return None
        raise


def _begin_sign_in(request: HttpRequest, given: dict[str, Any], secrets: dict[str, str]) -> str:
    """The issuer's page. The form is kept for the browser's return, with its secret stored and named."""
    endpoint = endpoint_for_sign_in(given["name"], given, by=actor(request))
    with as_if_stored(secrets):
        begun = begin_sign_in(endpoint, callback_url(request), by=actor(request))
    for name, value in secrets.items():
        set_secret(name, value, by=actor(request)).apply()
    typed = {name: value for name, value in request.POST.dict().items() if name not in ("secret", "password")}
    request.session[_DRAFT] = typed | {"secret_name": endpoint.connection.auth.client_secret_env}
    back = reverse("provide-mcp", query={"name": request.GET.get("name", "")})
    request.session[COME_BACK_TO] = {"granted": f"{back}&signed-in", "refused": back}
    return begun.url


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
