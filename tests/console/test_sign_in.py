import os
import subprocess
import time
from unittest import mock

import pytest
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver

from autopilot import store
from autopilot.errors import Invalid
from autopilot.people.login_links import LINK_MINUTES, new_login_link
from bnwsite.signin.passwords import MAX_TRIES, TRIES_SECONDS, set_password
from bnwsite.views import FOR_PROGRAMS
from tests.console.reader import Reader
from tests.support.node import BNW

PASSWORD = "a long way round"


@pytest.fixture(autouse=True)
def _quick_hashing():
    with mock.patch("django.contrib.auth.hashers.PBKDF2PasswordHasher.iterations", 1):
        yield


def later(seconds):
    return mock.patch("time.time", return_value=time.time() + seconds)


def test_a_link_works_once_and_a_preview_does_not_spend_it(node):
    link = new_login_link()
    first, second = Reader().get(link), Reader().get(link)
    assert "Welcome to your node" in first.press("Sign in")
    refused = second.press("Sign in")
    assert (refused.status, "no longer works" in refused) == (410, True)
    token = link.split("/")[-2].encode()
    assert not any(token in file.read_bytes() for file in node.home.iterdir())


def test_a_link_expires(node):
    shown = Reader().get(new_login_link())
    with later(60 * LINK_MINUTES + 1):
        assert shown.press("Sign in").status == 410


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/queue/", "/queue/"), ("//elsewhere.example/", "/"), ("/\\elsewhere.example", "/")],
)
def test_a_link_leads_to_the_page_that_was_wanted_if_it_is_ours(node, wanted, reached):
    reader = Reader()
    assert "bnw node login" in reader.get(f"/sign-in/?next={wanted}")
    assert reader.get(new_login_link()).press("Sign in").response.redirect_chain == [(reached, 302)]


def test_guessing_is_throttled_and_a_link_still_works(node):
    set_password(PASSWORD)
    form = Reader().get("/queue/")
    assert [form.press("Sign in", password="guess").status for _ in range(MAX_TRIES)] == [422] * MAX_TRIES
    refused = form.press("Sign in", password=PASSWORD)
    assert (refused.status, "Try again in 5 minutes" in refused) == (429, True)
    Reader().sign_in()
    with later(TRIES_SECONDS + 1):
        assert form.press("Sign in", password=PASSWORD).path == "/queue/"


def test_there_is_no_password_at_first(node):
    reader = Reader()
    token = reader.get(new_login_link()).html.partition('csrfmiddlewaretoken" value="')[2][:64]
    assert "not the password" in reader.post("/sign-in/", {"csrfmiddlewaretoken": token, "password": "!"})


@pytest.mark.parametrize("password", ["short", "password1234", "two lines\nof a password"])
def test_a_poor_password_is_refused(node, password):
    with pytest.raises(Invalid):
        set_password(password)


def test_a_new_password_signs_other_browsers_out(owner):
    other, form = Reader().sign_in(), owner.get("/settings/password/")
    assert "differ" in form.press("Save password", password=PASSWORD, again="another")
    settings_page = form.press("Save password", password=PASSWORD, again=PASSWORD)
    assert (settings_page.path, other.get("/").path) == ("/settings/", "/sign-in/")
    assert settings_page.press("Sign out").path == owner.get("/").path == "/sign-in/"


def _views(patterns, prefix="/"):
    for each in patterns:
        if isinstance(each, URLResolver):
            yield from _views(each.url_patterns, prefix + str(each.pattern))
        else:
            yield prefix + str(each.pattern), each.callback


def test_only_the_sign_in_pages_are_open(node):
    pages = [each for each in _views(get_resolver().url_patterns) if not each[0].startswith(FOR_PROGRAMS)]
    opened = [route for route, view in pages if not getattr(view, "login_required", True)]
    assert opened == ["/decide/<slug:token>/", "/sign-in/", "/sign-in/<slug:token>/"]
    for url in (
        "/",
        "/queue",
        "/admin/",
        "/admin/login/",
        "/oauth/callback",
        "/invocations/abcd/download/input/",
    ):
        assert Reader().get(url).path == "/sign-in/"


def test_a_poll_after_the_session_ended_leads_to_sign_in_and_back(node):
    headers = {"HX-Request": "true", "Referer": "http://localhost/queue/"}
    assert Reader().client.get("/pulse/", headers=headers)["HX-Redirect"] == "/sign-in/?next=/queue/"


def test_a_large_body_needs_a_sign_in(node):
    for url in ("/sign-in/", "/provide/rest/"):
        assert Reader().post(url, {"text": "x" * 300_000}).status == 413


def test_a_form_from_elsewhere_and_a_strange_host_are_refused(node, owner):
    assert owner.get("/agents/").press("Create its token", name="a", csrfmiddlewaretoken=None).status == 403
    assert node.bnw("agent", "list")["agents"] == []
    assert "BNW_PUBLIC_URL" in owner.get("/", Host="rebound.example")


def test_pages_have_a_strict_policy_and_are_never_kept(owner):
    headers = owner.get("/").response.headers
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert "no-store" in headers["Cache-Control"]


def test_a_session_is_nothing_to_programs_routes(owner):
    with CaptureQueriesContext(connection) as queries:
        answer = owner.client.get("/api/v1/tools", headers={"Accept": "*/*"})
    assert (answer.status_code, len(queries)) == (401, 0)
    assert "Content-Security-Policy" not in answer.headers


def test_every_write_holds_the_write_lock(node):
    writes = []

    def watch(execute, sql, *rest):
        if sql.startswith(("INSERT", "UPDATE", "DELETE", "BEGIN")):
            writes.append(store._turn.locked())
        return execute(sql, *rest)

    with connection.execute_wrapper(watch):
        owner, other = Reader().sign_in(), Reader().sign_in()
        owner.get("/settings/password/").press("Save password", password=PASSWORD, again=PASSWORD)
        assert owner.get("/admin/autopilot/auditentry/1/change/").status == 200
        other.get("/").press("Sign in", password=PASSWORD).press("Sign out")
    assert set(writes) == {True}


def test_behind_https_the_deployment_check_is_clean_and_cookies_are_this_nodes_own(tmp_path):
    script = (
        "from django.conf import settings; from django.core.management import call_command;"
        "call_command('check', deploy=True, fail_level='WARNING');"
        "print(settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)"
    )
    environment = {**os.environ, "BNW_HOME": str(tmp_path), "BNW_PUBLIC_URL": "https://bnw.example.com"}
    ran = subprocess.run([*BNW, "shell", "-c", script], env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    names = {name.removeprefix("__Host-") for name in ran.stdout.split() if name.startswith("__Host-")}
    assert len(names - {settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME}) == 2
