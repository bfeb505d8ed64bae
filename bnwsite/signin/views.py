from django import forms
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from autopilot.doors.console.forms import VERBATIM, Form, secret_field
from autopilot.doors.console.pages import bare_page, page
from autopilot.doors.console.visitors import actor, for_everyone, visitor
from autopilot.errors import BnwError
from autopilot.models import Identity
from autopilot.people import audit
from autopilot.people import login_links as links
from autopilot.people.accounts import account_of
from autopilot.people.actors import Actor
from autopilot.people.persons import first_owner, is_team
from autopilot.store import write
from bnwsite.signin import passwords
from bnwsite.signin.sessions import SessionStore

# A sign-in link is opened in another tab than the page that asked for it, and must still lead there.
_WANTED_COOKIE = f"{settings.SESSION_COOKIE_NAME}_next"


class SignInForm(Form):
    name = forms.CharField(
        required=False, widget=forms.TextInput(VERBATIM | {"autocomplete": "username", "autofocus": True})
    )
    password = forms.CharField(
        strip=False, widget=forms.PasswordInput({"autocomplete": "current-password", "autofocus": True})
    )


class PasswordForm(Form):
    password = secret_field("New password", "At least 12 characters.", required=True, strip=False)
    again = secret_field("The same again", required=True, strip=False)


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    wanted = _own_page(request.GET.get("next", ""))
    if request.user.is_authenticated:
        return HttpResponseRedirect(wanted)
    form, status = SignInForm.of(request), 200
    if form.is_valid():
        try:
            person = passwords.check_password(form.cleaned_data["name"], form.cleaned_data["password"])
            return _start_session(request, person, "password", wanted)
        except BnwError as error:
            form.add_error("password", error.message)
            status = 429 if error.http_status == 429 else 422
    context = {"form": form, "is_team": is_team(), "has_password": passwords.has_password(first_owner())}
    response = bare_page(request, "signin/sign_in.html", context, status=status)
    response.set_cookie(
        _WANTED_COOKIE,
        wanted,
        max_age=60 * links.LINK_MINUTES,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


@login_not_required
def use_link(request: HttpRequest, token: str) -> HttpResponse:
    """Only the button spends the link: chat programs and mail scanners fetch whatever they are shown."""
    wanted = _own_page(request.COOKIES.get(_WANTED_COOKIE, ""))
    if request.method == "POST" and (person := links.spend(token)):
        return _start_session(request, person, "link", wanted)
    live = links.holder_of(token)
    if request.user.is_authenticated and not live:
        return HttpResponseRedirect(wanted)
    context = {"live": live, "minutes": links.LINK_MINUTES, "is_team": is_team()}
    return bare_page(request, "signin/link.html", context, status=200 if live else 410)


@for_everyone
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


@for_everyone
def change_password(request: HttpRequest) -> HttpResponse:
    form = PasswordForm.of(request)
    if form.is_valid() and form.cleaned_data["password"] != form.cleaned_data["again"]:
        form.add_error("again", "The two passwords differ.")
    if form.is_valid():
        with form.showing_errors("password"):
            passwords.set_password(form.cleaned_data["password"], by=actor(request))
            with write():
                auth.update_session_auth_hash(request, account_of(visitor(request)))
            messages.success(request, "The password is set, and every other browser is signed out.")
            return redirect("settings")
    return page(
        request,
        "signin/password.html",
        {"form": form, "has_password": passwords.has_password(visitor(request))},
    )


def _start_session(request: HttpRequest, person: Identity, means: str, wanted: str) -> HttpResponse:
    with write():
        SessionStore.clear_expired()
        by = Actor.of(person, "console").now()
        auth.login(request, account_of(by.identity or person))
        audit.record(by, "console.sign-in", person, means=means)
    response = HttpResponseRedirect(wanted)
    response.delete_cookie(_WANTED_COOKIE)
    return response


def _own_page(address: str) -> str:
    is_path = address.startswith("/") and address.isprintable() and len(address) <= 2000
    return address if is_path and url_has_allowed_host_and_scheme(address, allowed_hosts=None) else "/"
