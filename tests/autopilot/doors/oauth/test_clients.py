import json
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db.models import F

from autopilot import models
from autopilot.doors.oauth import clients
from autopilot.net import GuardedClient, Reach
from tests.autopilot.doors.oauth.client import REDIRECT, OAuthClient, post, register
from tests.autopilot.net.servers import answer, self_signed, serving
from tests.console.reader import Reader

DOCUMENT = "https://client.example/metadata.json"
PUBLIC = "93.184.216.34"  # Only ever handed to a fake dialler.


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The client's site, behind the real guard with a fake resolver and dialler."""
    tls, pem = self_signed("client.example", tmp_path)
    site = SimpleNamespace(address=PUBLIC, status=200, changes={})
    metadata = {"client_id": DOCUMENT, "client_name": "Published", "redirect_uris": [REDIRECT]}

    def respond(stream, _request):
        body = json.dumps(metadata | site.changes).encode()
        stream.sendall(answer(body, site.status, "Connection: close\r\nLocation: /elsewhere\r\n"))

    with serving(respond, tls) as server:

        def guarded(reach):
            trusting = Reach(reach.allow_private_network, pem)
            return GuardedClient(trusting, resolver=lambda _: [site.address], dialler=server.dial)

        monkeypatch.setattr("autopilot.net.client._shared_client", guarded)
        site.requests = server.requests
        yield site


def test_a_metadata_document_names_the_client_and_no_stranger_has_it_fetched(node, site):
    stranger = OAuthClient(node, Reader(), DOCUMENT)
    assert stranger.page().path == "/sign-in/"
    assert stranger.exchange("a code")["error"] == "invalid_client"
    assert site.requests == []

    client = OAuthClient(node, client_id=DOCUMENT)
    assert "As published by client.example" in client.page()
    assert "access_token" in client.sign_in().tokens
    assert node.bnw("agent", "show", "Published")["oauth_client"]["id"] == DOCUMENT


def test_a_document_that_is_wrong_or_out_of_bounds_is_refused(node, site):
    client = OAuthClient(node, client_id=DOCUMENT)
    for site.changes, words in [
        ({"client_id": "https://other.example/metadata.json"}, "another client_id"),
        ({"redirect_uris": ["https://client.example/other"]}, "Redirect URI"),
        ({"token_endpoint_auth_method": "private_key_jwt"}, "token method"),
        ({"padding": "x" * 20_000}, "16 KiB"),
    ]:
        assert words in client.page()
    site.changes, site.status = {}, 302
    assert "status 200" in client.page()

    site.status, fetched = 200, len(site.requests)
    for site.address in ("10.0.0.1", "127.0.0.1"):
        assert "could not be fetched" in client.page()
    for address in ("https://client.example/", "https://client.example/a/../b", "https://a@client.example/b"):
        assert "not a plain https address" in client.page(client_id=address)
    node.env["BNW_PUBLIC_URL"] = "https://bnw.example"
    node.use()
    assert "own machine" in client.page(client_id="https://localhost/metadata.json")
    assert len(site.requests) == fetched


def test_registration_refuses_what_it_could_not_show_truthfully(served):
    for address in [
        "http://client.example/back",
        "http://localhost.other.example/back",
        "https://client.example@other.example/",
        "https://other.example\\.client.example/",
        "https:other.example",
        "https://client.example/#part",
        "https://client.example/a\nb",
        "JavaScript://client.example/%0Aalert(1)",
        "data:text/html,x",
        "/back",
        7,
    ]:
        assert register(redirect_uris=[address]).json().get("error") == "invalid_redirect_uri", address
    for wrong in ({"client_name": []}, {"token_endpoint_auth_method": {}}, {"padding": "x" * 20_000}):
        assert register(**wrong).json()["error"] == "invalid_client_metadata"
    for body in ("", "[]", "[" * 5000, b"\xff"):
        assert post("register", body, "application/json").status_code == 400
    assert register(logo_uri=None, grant_types=["authorization_code", "implicit"]).status_code == 201


def test_registration_is_capped_and_unused_clients_expire(node, monkeypatch):
    def age(**span):
        models.OAuthClient.objects.update(expires_at=F("expires_at") - timedelta(**span))

    monkeypatch.setattr(clients, "MAX_UNUSED", 2)
    used = OAuthClient(node).sign_in()
    oldest, newer = (OAuthClient(node, used.person) for _ in range(2))
    assert register().status_code == 429

    age(minutes=16)
    assert register().status_code == 201
    assert (oldest.page().status, newer.page().status) == (400, 200)
    age(days=1)
    assert (newer.page().status, used.page().status) == (400, 200)
