"""All that stands before the console's pages, in one layer that programs' requests pass straight through."""

from collections.abc import Callable
from http import HTTPStatus
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, urlsplit

from csp.middleware import CSPMiddleware
from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.auth.views import redirect_to_login
from django.contrib.messages.middleware import MessageMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.db import InterfaceError, OperationalError, connection
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import is_valid_path
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxMiddleware
from whitenoise.middleware import WhiteNoiseMiddleware  # type: ignore[import-untyped]

from autopilot.doors.console.pages import is_htmx
from autopilot.doors.console.plans import Unconfirmed, confirmation_page
from autopilot.errors import BnwError, Forbidden, TooLarge
from autopilot.people.accounts import person_with
from autopilot.store import database_errors, unavailable
from autopilot.text import size_in_words
from bnwsite.bodies import ANONYMOUS_BODY_BYTES
from bnwsite.views import FOR_PROGRAMS, failure

_LAYERS = (
    WhiteNoiseMiddleware,
    CSPMiddleware,
    SessionMiddleware,
    AuthenticationMiddleware,
    MessageMiddleware,
    HtmxMiddleware,
)


class ConsoleMiddleware:
    """Every page needs a sign-in, unless marked `login_not_required`, and an owner, unless `for_everyone`."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self._next = get_response
        self._console: Any = self._serve_page
        for layer in reversed(_LAYERS):
            self._console = layer(self._console)

    def __call__(self, request: HttpRequest) -> Any:
        if request.path_info.startswith(FOR_PROGRAMS):
            return self._next(request)
        try:
            with database_errors():
                return self._console(request)
        except BnwError as error:
            return failure(request, error)

    def process_view(self, request: HttpRequest, view: object, *_arguments: object) -> HttpResponse | None:
        if request.path_info.startswith(FOR_PROGRAMS):
            return None
        if person := vars(request)["person"]:
            is_open = getattr(view, "for_everyone", False) or not getattr(view, "login_required", True)
            return (
                None
                if is_open or person.is_owner
                else failure(request, Forbidden("This page is for owners."))
            )
        # This runs before the CSRF check, which is the first to read the body.
        if int(request.META.get("CONTENT_LENGTH") or 0) > ANONYMOUS_BODY_BYTES:
            limit = size_in_words(ANONYMOUS_BODY_BYTES)
            return failure(request, TooLarge(f"Sign in before you send more than {limit}."))
        return redirect_to_login(_page_of(request)) if getattr(view, "login_required", True) else None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if request.path_info.startswith(FOR_PROGRAMS):
            return None
        if isinstance(error, Unconfirmed):
            return confirmation_page(request, error)
        if isinstance(error, OperationalError | InterfaceError):
            connection.close()
            return failure(request, unavailable(error))
        return failure(request, error) if isinstance(error, BnwError) else None

    def _serve_page(self, request: HttpRequest) -> HttpResponse:
        # Read here, where a database failure is explained.
        vars(request)["person"] = (
            person_with(request.user.get_username()) if request.user.is_authenticated else None
        )
        response = self._next(request)
        if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED and request.method == "GET":
            response = HttpResponseRedirect(_page_above(request.path_info))
        if is_htmx(request) and isinstance(response, HttpResponseRedirect):
            cookies, response = response.cookies, HttpResponseClientRedirect(response.url)
            response.cookies = cookies
        add_never_cache_headers(response)  # Pages show decrypted inputs, and tokens.
        return response


def _page_of(request: HttpRequest) -> str:
    """Where the reader is, which for a form or a poll is not where the request goes."""
    if request.method in ("GET", "HEAD") and not is_htmx(request):
        return request.get_full_path()
    try:
        return urlsplit(request.headers.get("Referer", ""))._replace(scheme="", netloc="").geturl() or "/"
    except ValueError:
        return "/"


def _page_above(path: str) -> str:
    """For the address of a form, which a browser may keep in its history but which has nothing to show."""
    above = (quote(f"{each}/") for each in PurePosixPath(path).parents)
    return next((each for each in above if is_valid_path(each)), "/")
