"""Chromium, through a reverse proxy at BNW_PUBLIC_URL."""

import shutil

import pytest
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from autopilot.people.login_links import new_login_link
from tests.console.browser.steps import press
from tests.console.proxy import Proxy

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def proxied(new_factory, tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with new_factory() as make_node, Proxy(tmp_path_factory.mktemp("proxy")) as proxy:
        node = make_node(env={"BNW_PUBLIC_URL": proxy.url})
        proxy.target_port = node.port
        yield node.start()


@pytest.fixture
def node(proxied):
    """With an empty queue."""
    if left := proxied.bnw("provider", "queue")["invocations"]:
        proxied.bnw("provider", "decline", *(each["id"] for each in left))
    return proxied


@pytest.fixture(scope="package")
def browser(proxied):
    # Playwright keeps an event loop on this thread, which Django would take for one that it is blocking.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        with playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser:
            yield browser
        proxied.close()
        del connections["default"]  # Django keeps one for that loop, and would use it under the next.


@pytest.fixture
def stranger(browser, node):
    """A tab that is not signed in. A script's error, or a breach of the page's policy, fails the test."""
    faults = []
    with browser.new_context(
        base_url=node.env["BNW_PUBLIC_URL"], ignore_https_errors=True, has_touch=True
    ) as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield tab
    assert faults == []


@pytest.fixture
def tab(stranger):
    stranger.goto(new_login_link())
    press(stranger, "Sign in")
    stranger.wait_for_url("/")
    return stranger
