import logging
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from autopilot.models import ClientToken
from autopilot.store import write
from tests.autopilot.doors.oauth.client import OAuthClient
from tests.support import eventually


@pytest.fixture
def client(served):
    return OAuthClient(served)


def test_the_challenge_leads_to_the_metadata_under_the_name_that_was_used(served):
    base, http = f"http://localhost:{served.port}", served.api("none")
    challenge = http.post(f"{base}/mcp").headers["www-authenticate"]
    address = f"{base}/.well-known/oauth-protected-resource/mcp"
    assert f'resource_metadata="{address}"' in challenge

    resource = http.get(address).json()
    assert resource["resource"] == f"{base}/mcp"
    [issuer] = resource["authorization_servers"]
    server = http.get(f"{issuer}/.well-known/oauth-authorization-server").json()
    assert (server["issuer"], server["code_challenge_methods_supported"]) == (served.url, ["S256"])
    assert "none" in server["token_endpoint_auth_methods_supported"]
    client, named = OAuthClient(served), {"resource": resource["resource"]}
    assert client.works(client.exchange(client.code(named), **named))


def test_a_code_needs_its_own_redirect_verifier_resource_and_client(client):
    code = client.code()
    for wrong, error in [
        ({"redirect_uri": "https://client.example/other"}, "invalid_grant"),
        ({"redirect_uri": None}, "invalid_grant"),
        ({"code_verifier": "w" * 43}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"resource": f"{client.node.url}/api/v1"}, "invalid_target"),
        ({"client_id": OAuthClient(client.node, client.person).id}, "invalid_grant"),
        ({"client_id": "no\0body"}, "invalid_client"),
    ]:
        assert client.exchange(code, **wrong).get("error") == error, wrong
    assert not client.works({"access_token": code})
    assert client.works(client.exchange(code))


def test_a_code_that_comes_again_ends_the_tokens_that_it_gave(client):
    code = client.code()
    client.tokens = client.exchange(code)
    assert client.works()

    assert client.exchange(code)["error"] == "invalid_grant"
    assert not client.works()
    assert client.refresh()["error"] == "invalid_grant"


def test_refresh_tokens_rotate_and_reuse_ends_the_sign_in(client, caplog):
    caplog.set_level(logging.DEBUG)
    client.sign_in()
    assert client.refresh(resource="https://other.example/mcp")["error"] == "invalid_target"
    assert client.refresh({"refresh_token": client.tokens["access_token"]})["error"] == "invalid_grant"
    renewed = client.refresh(scope="whatever it asked for")
    assert renewed["refresh_token"] != client.tokens["refresh_token"]
    assert client.works(renewed)

    assert client.refresh()["error"] == "invalid_grant"
    assert not client.works(renewed)
    assert client.refresh(renewed)["error"] == "invalid_grant"
    assert not client.node.bnw("agent", "show", client.name)["oauth_client"]["signed_in"]
    stored = repr(list(ClientToken.objects.values())) + caplog.text + client.node.log
    assert "bnw1." not in stored


def test_refreshes_at_once_get_the_same_pair_even_if_some_wait_for_a_thread(client):
    form = {"grant_type": "refresh_token", "client_id": client.id}
    form["refresh_token"] = client.sign_in().tokens["refresh_token"]
    http, address = client.node.api("none"), f"{client.node.url}/mcp/oauth/token"
    with ThreadPoolExecutor(7) as pool:
        first, *others = pool.map(lambda _: http.post(address, data=form).json(), range(7))

    assert others == [first] * 6
    assert client.works(first)


def test_what_has_expired_is_refused_even_if_it_worked_a_moment_ago(client):
    client.sign_in()
    late = OAuthClient(client.node, client.person)
    code = late.code()
    with write():
        soon = timezone.now() + timedelta(seconds=0.7)
        ClientToken.objects.filter(consent__client__in=[client.id, late.id]).update(expires_at=soon)
    eventually(lambda: not client.works(), 5)

    assert client.refresh()["error"] == late.exchange(code)["error"] == "invalid_grant"


@pytest.mark.parametrize("ending", ["remove", "rotate", "revoke"])
def test_a_sign_in_ends_at_once(client, ending):
    assert client.sign_in().works()
    if ending == "revoke":
        assert client.ask("revoke", token=client.tokens["refresh_token"]).status_code == 200
    else:
        client.node.bnw("agent", ending, client.name)

    assert not client.works()
    assert client.refresh()["error"] == "invalid_grant"


def test_an_access_token_opens_only_mcp_and_only_to_its_own_site(client):
    api = client.node.api(client.sign_in().tokens["access_token"])

    assert api.get("/tools").status_code == 401
    assert client.send(Origin="https://client.example").headers["access-control-allow-origin"] == "*"
    origins = ("https://client.example", "https://other.example", "http://client.example", "null")
    assert [client.send(Origin=each).status_code for each in origins] == [200, 403, 403, 403]
    assert "access-control-allow-origin" not in api.get("/tools", headers={"Origin": origins[0]}).headers


def test_a_client_with_a_secret_must_give_it(served):
    client = OAuthClient(served, token_endpoint_auth_method="client_secret_post")
    code, secret = client.code(), client.registered["client_secret"]

    assert (
        client.exchange(code)["error"]
        == client.exchange(code, client_secret="x")["error"]
        == "invalid_client"
    )
    client.tokens = client.exchange(code, client_secret=secret)
    basic = {"Authorization": f"Basic {b64encode(f'{client.id}:{secret}'.encode()).decode()}"}
    assert client.works(client.refresh(client_id=None, headers=basic))


def test_tokens_outlast_neither_a_move_nor_a_restore(node, tmp_path):
    client = OAuthClient(node).sign_in()
    node.env["BNW_PUBLIC_URL"] = "https://moved.example"
    node.use()
    assert client.refresh()["error"] == "invalid_grant"
    del node.env["BNW_PUBLIC_URL"]
    backup = node.bnw("node", "backup", tmp_path)["file"]
    assert "access_token" in client.refresh()

    node.bnw("node", "restore", backup)
    assert client.refresh()["error"] == "invalid_grant"
    client.person.sign_in()
    assert "access_token" in client.sign_in().tokens
    assert [each["name"] for each in node.bnw("agent", "list")["agents"]] == [client.name]
