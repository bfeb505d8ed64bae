"""The routes that a client calls by itself. They take no cookie, so pages of any site may call them."""

import time

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path, re_path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from autopilot.doors.oauth import clients
from autopilot.doors.oauth.server import AT_ONCE, Server
from autopilot.errors import Invalid, TooMany
from autopilot.home import mcp_url, node_url
from autopilot.store import write


@require_safe
def resource_metadata(request: HttpRequest) -> HttpResponse:
    """A client insists on the address that it was given, which on loopback has several spellings."""
    resource = mcp_url() if settings.BNW_PUBLIC_URL else request.build_absolute_uri("/mcp")
    return JsonResponse(
        {
            "resource": resource,
            "resource_name": "BNW",
            "authorization_servers": [node_url()],
            "bearer_methods_supported": ["header"],
        }
    )


@require_safe
def server_metadata(request: HttpRequest) -> HttpResponse:
    issuer = node_url()
    return JsonResponse(
        {
            "issuer": issuer,
            "authorization_endpoint": f"{issuer}/consent/",
            "token_endpoint": f"{issuer}/mcp/oauth/token",
            "registration_endpoint": f"{issuer}/mcp/oauth/register",
            "revocation_endpoint": f"{issuer}/mcp/oauth/revoke",
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": clients.GRANT_TYPES,
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": clients.AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": clients.AUTH_METHODS,
            "client_id_metadata_document_supported": True,
            "authorization_response_iss_parameter_supported": True,
        }
    )


@csrf_exempt
@require_POST
@never_cache
def register(request: HttpRequest) -> HttpResponse:
    try:
        return JsonResponse(clients.register(request.body), status=201)
    except (Invalid, TooMany) as error:
        code = error.code if error.code == "invalid_redirect_uri" else "invalid_client_metadata"
        code = "temporarily_unavailable" if isinstance(error, TooMany) else code
        return JsonResponse({"error": code, "error_description": error.message}, status=error.http_status)


@csrf_exempt
@require_POST
def token(request: HttpRequest) -> HttpResponse:
    server, is_refresh = Server(), _form(request).get("grant_type") == "refresh_token"
    with write():
        response = server.create_token_response(request)
    if is_refresh and response.status_code == 200:
        time.sleep(AT_ONCE.total_seconds())
    return response


@csrf_exempt
@require_POST
def revoke(request: HttpRequest) -> HttpResponse:
    _form(request)
    with write():
        return Server().create_endpoint_response("revocation", request)


def _form(request: HttpRequest) -> dict[str, object]:
    """Read before the write lock is taken, and only if all of it has arrived with the request's start."""
    if int(request.META.get("CONTENT_LENGTH") or 0) > clients.MAX_METADATA_BYTES:
        raise RequestDataTooBig
    return dict(request.POST.dict())


urlpatterns = [
    re_path(r"^\.well-known/oauth-protected-resource(?:/mcp/?)?$", resource_metadata),
    path(".well-known/oauth-authorization-server", server_metadata),
    path("mcp/oauth/register", register),
    path("mcp/oauth/token", token),
    path("mcp/oauth/revoke", revoke),
]
