"""Signing in to an MCP server, through each door."""

import html
import re
import threading
from unittest import mock

import httpx
import pytest

from autopilot.models.sign_ins import SignIn
from tests.autopilot.backends.oauth_server import oauth_server
from tests.autopilot.backends.servers import call
from tests.console.reader import Reader
from tests.rest_tools.oauth.issuer import browse
from tests.support.shop import unique


@pytest.fixture(scope="module")
def server():
    with oauth_server() as provider:
        yield provider


@pytest.fixture
def browser():
    def follow(url):
        options = {"trust_env": False, "verify": False}
        threading.Thread(target=httpx.get, args=[browse(url)], kwargs=options).start()

    with (
        mock.patch("autopilot.doors.cli.sign_in._has_screen", return_value=True),
        mock.patch("webbrowser.open", side_effect=follow) as opened,
    ):
        yield opened


def test_the_command_signs_in_lists_shares_and_refreshes(node, server, browser):
    add = ("provider", "add-mcp", "door", "--url", server.url, "--auth", "oauth")

    assert [each["name"] for each in node.bnw(*add)["tools"]] == ["greet"]
    node.bnw(*add, "--all", "--mode", "auto")
    assert (call(node, "door_greet")["state"], browser.call_count) == ("completed", 1)

    server.access.clear()
    assert [call(node, "door_greet")["state"] for _ in range(2)] == ["failed", "completed"]

    server.access.clear()
    server.refresh.clear()
    call(node, "door_greet")
    assert call(node, "door_greet")["waiting_for"] == "sign_in"
    assert "bnw provider authorize door" in node.bnw("provider", "list")["capabilities"][0]["problem"]
    assert node.bnw("provider", "authorize", "door")["scopes"] == ["greet"]
    assert call(node, "door_greet")["state"] == "completed"

    node.bnw("provider", "remove", "door")
    assert not SignIn.objects.exists()


def test_the_setup_file_carries_the_server_but_not_the_sign_in(node, make_node, server, browser, tmp_path):
    node.bnw("provider", "add-mcp", "door", "--url", server.url, "--auth", "oauth", "--all", "--mode", "auto")
    node.bnw("node", "export", "-o", tmp_path)
    other = make_node()

    other.bnw("node", "apply", tmp_path / "bnw.yaml")

    assert call(other, "door_greet")["waiting_for"] == "sign_in"
    other.bnw("provider", "authorize", "door")
    assert call(other, "door_greet")["state"] == "completed"


def test_the_api_signs_in(served, server):
    api, settings = served.api(), {"name": unique("door"), "url": server.url, "auth": "oauth"}
    assert api.post("/mcp/listings", json=settings).json()["error"]["code"] == "sign_in_needed"

    begun = api.post("/mcp/authorize", json=settings | {"redirect_uri": "http://127.0.0.1:1/back"}).json()
    assert api.post("/mcp/sign-ins", json={"address": browse(begun["url"])}).json()["signed_in"]

    [tool] = api.post("/mcp/servers", json=settings | {"all": True, "mode": "auto"}).json()["capabilities"]
    done = api.post("/invocations", json={"capability": tool["tool"], "input": {}, "wait": 30}).json()
    assert done["output"]["content"][0]["text"] == "Hello"


def test_the_console_comes_back_to_its_form(node, server):
    owner = Reader().sign_in()
    asked = owner.get("/provide/mcp/").press("List its tools", name="door", url=server.url, auth="oauth")
    link = re.search('href="([^"]+)" rel="noreferrer">Sign in at', asked.html)[1]

    listed = owner.get(browse(html.unescape(link)).removeprefix("http://localhost"))

    letter = {re.search(r'name="(tool-[^"]+)"', listed.html)[1]: "r"}
    listed.press("Share these tools", **letter).confirm()
    assert call(node, "door_greet")["state"] == "completed"
    assert "The node registers itself" in owner.get("/apis/door/sign-in/")


@pytest.mark.parametrize(
    ("resource", "issuer", "told"),
    [
        ({"resource": "https://bank.example/mcp"}, {}, "meant for another one"),
        ({}, {"issuer": "https://bank.example"}, "calls itself"),
        ({}, {"code_challenge_methods_supported": ["plain"]}, "PKCE"),
        ({}, {"authorization_endpoint": "javascript:alert(1)"}, "authorization_endpoint cannot be used"),
        ({}, {}, "give --client-id"),
    ],
)
def test_a_server_cannot_name_what_it_likes(node, upstream, resource, issuer, told):
    url = upstream.url
    endpoints = {"issuer": url, "authorization_endpoint": f"{url}/a", "token_endpoint": f"{url}/t"}
    pages = {
        "/about": {"authorization_servers": [url], **resource},
        "/.well-known/oauth-authorization-server": endpoints | issuer,
    }
    challenge = {"WWW-Authenticate": f'Bearer resource_metadata="{url}/about"'}
    upstream.answer = lambda seen: (200, pages[seen.path]) if seen.path in pages else (401, {}, challenge)

    assert (
        told
        in node.refused("provider", "add-mcp", "door", "--url", f"{url}/mcp", "--auth", "oauth")["message"]
    )
