from django import forms
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from autopilot.doors.console.forms import Form, secret_field
from autopilot.doors.console.pages import bare_page, page
from autopilot.errors import BnwError
from autopilot.people import audit
from autopilot.people.actors import CONSOLE
from autopilot.store import write
from bnwsite.signin import links, passwords
from bnwsite.signin.account import owner_account
from bnwsite.signin.sessions import SessionStore

# A sign-in link is opened in another tab than the page that asked for it, and must still lead there.
_WANTED_COOKIE = f"{settings.SESSION_COOKIE_NAME}_next"


class SignInForm(Form):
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
            passwords.check_password(form.cleaned_data["password"])
            return _start_session(request, "password", wanted)
        except BnwError as error:
            form.add_error("password", error.message)
            status = 429 if error.http_status == 429 else 422
    context = {"form": form, "has_password": passwords.has_password()}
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
    if request.method == "POST" and links.spend(token):
        return _start_session(request, "link", wanted)
    live = links.is_live(token)
    if request.user.is_authenticated and not live:
        return HttpResponseRedirect(wanted)
    context = {"live": live, "minutes": links.LINK_MINUTES}
    return bare_page(request, "signin/link.html", context, status=200 if live else 410)


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


def change_password(request: HttpRequest) -> HttpResponse:
    form = PasswordForm.of(request)
    if form.is_valid() and form.cleaned_data["password"] != form.cleaned_data["again"]:
        form.add_error("again", "The two passwords differ.")
    if form.is_valid():
        with form.showing_errors("password"):
            passwords.set_password(form.cleaned_data["password"], by=CONSOLE)
            with write():
                auth.update_session_auth_hash(request, owner_account())
            messages.success(request, "The password is set, and every other browser is signed out.")
            return redirect("settings")
    return page(request, "signin/password.html", {"form": form, "has_password": passwords.has_password()})


def _start_session(request: HttpRequest, means: str, wanted: str) -> HttpResponse:
    with write():
        SessionStore.clear_expired()
        auth.login(request, owner_account())
        audit.record(CONSOLE, "console.sign-in", "owner", means=means)
    response = HttpResponseRedirect(wanted)
    response.delete_cookie(_WANTED_COOKIE)
    return response


def _own_page(address: str) -> str:
    is_path = address.startswith("/") and address.isprintable() and len(address) <= 2000
    return address if is_path and url_has_allowed_host_and_scheme(address, allowed_hosts=None) else "/"
