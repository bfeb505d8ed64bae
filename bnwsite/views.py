"""The health check, and what is answered when no route does."""

from http import HTTPStatus

from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.urls import is_valid_path
from django.views.decorators.http import require_safe

from autopilot.doors.console.pages import bare_page, is_htmx
from autopilot.errors import BnwError, Forbidden, Invalid, NotFound, Unavailable
from autopilot.people.node import owner
from autopilot.store import database_errors

FOR_PROGRAMS = ("/.well-known/", "/api/", "/peer/", "/mcp", "/healthz", "/metrics")


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    try:
        with database_errors():
            owner()
    except Unavailable:
        return failure(request, Unavailable("The database cannot be used. See `bnw node status`."))
    return JsonResponse({"ok": True})


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return failure(request, Invalid("This node does not answer to that host name. Set BNW_PUBLIC_URL."))
    if isinstance(exception, RequestDataTooBig):
        return failure(request, Invalid("The text in this request is too large. Send it as a file."))
    return failure(request, Invalid("The request is malformed, or too large."))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = (
        "This form is out of date, or came from another site. Load its page again. Behind a proxy, "
        "`BNW_PUBLIC_URL` must be the address in your browser."
    )
    return failure(request, Forbidden(message))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.method == "GET" and is_valid_path(f"{request.path_info}/"):  # Only pages end in a slash.
        return HttpResponseRedirect(request.get_full_path(force_append_slash=True))
    return failure(request, NotFound("There is nothing at this address."))


def server_error(request: HttpRequest) -> HttpResponse:
    error = BnwError("Something failed in the node. Its log tells where.", code="internal_error")
    return failure(request, error, status=500)


def failure(request: HttpRequest, error: BnwError, status: int | None = None) -> HttpResponse:
    """A page for a person in a browser, and JSON for anything else."""
    status = status or error.http_status
    in_browser = "text/html" in request.headers.get("Accept", "") or is_htmx(request)
    if request.path_info.startswith(FOR_PROGRAMS) or not in_browser:
        return JsonResponse({"error": error.as_json()}, status=status)
    context = {"heading": HTTPStatus(status).phrase.capitalize(), "message": error.message}
    return bare_page(None, "console/failure.html", context, status=status)
