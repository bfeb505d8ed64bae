"""The health check, and what is answered when no route does."""

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from autopilot.access.node import owner
from autopilot.errors import BnwError, Invalid, NotFound, Unavailable
from autopilot.store import database_errors


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    try:
        with database_errors():
            owner()
    except Unavailable:
        return _failure(request, Unavailable("The database cannot be used. See `bnw node status`."))
    return JsonResponse({"ok": True})


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return _failure(request, Invalid("This node does not answer to that host name. Set BNW_PUBLIC_URL."))
    return _failure(request, Invalid("The request is malformed, or too large."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _failure(request, NotFound("There is nothing at this address."))


def server_error(request: HttpRequest) -> HttpResponse:
    error = BnwError("Something failed in the node. Its log tells where.", code="internal_error")
    return _failure(request, error, status=500)


def _failure(request: HttpRequest, error: BnwError, status: int | None = None) -> HttpResponse:
    return JsonResponse({"error": error.as_json()}, status=status or error.http_status)
