import pytest
import yaml

from autopilot import calls
from autopilot.errors import Forbidden
from autopilot.invocations.requests import CallOptions
from autopilot.people.identities import find_identity
from autopilot.people.login_links import new_login_link
from tests.autopilot.doors.mcp.client import McpAgent, share
from tests.autopilot.doors.oauth.client import REDIRECT, OAuthClient, query_of
from tests.console.reader import Reader, ask
from tests.support.shop import ASK, share_shop


def tools_of(node, agent):
    return {each["tool"] for each in node.bnw("agent", "show", agent)["tools"]}


def test_someone_signs_in_first_and_comes_back_to_the_page(node):
    client = OAuthClient(node, Reader())
    assert client.page().path == "/sign-in/"

    page = client.person.get(new_login_link()).press("Sign in")
    assert f"Let “{client.name}” use your tools?" in page
    assert "only if you have just asked client.example" in page
    assert "form-action" not in page.response["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in page.response["Content-Security-Policy"]


def test_nothing_is_given_without_the_persons_own_allow(node):
    client = OAuthClient(node)
    forged = client.person.client.post(client.address(), {"name": "x", "every_service": "on", "up_to": "x"})
    assert forged.status_code == 403
    assert client.answer(every_service=None).status_code == 422

    denied = query_of(client.answer("Deny")["Location"])
    assert (denied["error"], denied["state"], denied["iss"]) == (
        "access_denied",
        "the state",
        "http://127.0.0.1:8400",
    )
    assert node.bnw("agent", "list")["agents"] == []


def test_a_wrong_request_is_explained_and_never_redirected(served):
    client = OAuthClient(served)
    for wrong, error in [
        ({"redirect_uri": "https://other.example/callback"}, None),
        ({"redirect_uri": f"{REDIRECT}/more"}, None),
        ({"redirect_uri": "https://client.example:8443/callback"}, None),
        ({"redirect_uri": [REDIRECT, "https://other.example/"]}, None),
        ({"redirect_uri": None}, None),
        ({"client_id": "unknown"}, None),
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"response_type": "token"}, "unsupported_response_type"),
    ]:
        page = client.page(**wrong)
        assert (page.status, page.has_button("Allow")) == (400, False), wrong
        assert f'href="{REDIRECT}?error={error}' in page.html if error else ".example" not in page.html, wrong


def test_on_loopback_only_the_port_may_change(served):
    client = OAuthClient(served, redirect_uris=["http://127.0.0.1:5000/back", "cursor://app.example/back"])
    for address in ("http://127.0.0.1:6001/back", "http://127.0.0.1/back", "cursor://app.example/back"):
        assert "a program on your device" in client.page(redirect_uri=address)
    for address in (
        "http://127.0.0.1:6001/other",
        "http://127.0.0.1:1@other.example/back",
        "http://127.0.0.1:99999/back",
    ):
        assert client.page(redirect_uri=address).status == 400

    asked = {"redirect_uri": "http://127.0.0.1:6001/back"}
    assert client.works(client.exchange(client.code(asked), **asked))


def test_a_clients_name_stays_text(node):
    client = OAuthClient(node, client_name="<b>\u202eowner\0</b>" + "x" * 500)
    assert "<b>" not in client.page().html
    assert "\u202e" not in client.page().html

    client.sign_in(name="mine")
    page = client.person.get(f"/agents/{node.bnw('agent', 'show', 'mine')['id']}/")
    assert r"Its client “<b>\u{202e}owner\u{0000}</b>xx" in page
    assert "is signed in" in page


def test_consent_only_narrows_and_goes_on_holding(served, upstream):
    chosen, other, closed = (share_shop(served, upstream, *terms) for terms in (ASK, ASK, ()))
    client = OAuthClient(served)
    assert f'value="{closed.name}"' not in client.page().html
    assert client.answer(services=[closed.name]).status_code == 422

    assert client.sign_in(services=[chosen.name], up_to="w").tools() == {chosen.read, chosen.rename}
    served.bnw("provider", "grant", other.name, client.name)
    served.bnw("provider", "grant", chosen.pay, client.name)
    served.bnw("rest", "label", chosen.rename, "--set", "x")
    assert client.tools() == tools_of(served, client.name) == {chosen.read}


def test_a_ceiling_ends_the_calls_above_it_and_raising_it_loosens(node, upstream):
    shop, added = share_shop(node, upstream, *ASK), node.bnw("agent", "add", "bot")
    waiting = ask("bot", shop.pay, {"body": {"amount": 1}})

    assert node.bnw("agent", "set", "bot", "--up-to", "w")["ends"] == [waiting.id]
    assert ask("bot", shop.pay, {"body": {"amount": 1}}).state == "rejected"
    for change, loosens in [
        (("--up-to", "r"), False),
        (("--up-to", "x"), True),
        (("--unset", "up-to"), True),
        (("--services", shop.name), False),
    ]:
        plan = node.bnw("agent", "set", "bot", *change, "--dry-run")
        assert any(each["loosens"] for each in plan["changes"]) == loosens, change
    Reader().sign_in().get(f"/agents/{added['id']}/").press("Save", up_to="").confirm()
    assert shop.pay in tools_of(node, "bot")


def test_an_r_in_doubt_and_other_nodes_tools_are_above_a_ceiling_of_r(served, upstream):
    search = {"operationId": "searchItems", "summary": "Search items", "responses": {}}
    name = share(served, upstream, {"/items/search": {"post": search}}, "--access", "account")
    agent = McpAgent(served, "--services", name, "--up-to", "r", "--contacts")
    tool = f"{name}_searchItems"
    assert tool not in {*agent.listed(), *tools_of(served, agent.name)}
    with pytest.raises(Forbidden):
        calls.call(find_identity(agent.name), tool, {}, CallOptions(), node="a contact")

    served.bnw("rest", "label", tool, "--confirm")
    assert tool in agent.listed().keys() & tools_of(served, agent.name)


def test_a_second_sign_in_is_a_new_agent_unless_the_first_has_ended(served):
    client = OAuthClient(served)
    first = client.sign_in().tokens
    second = client.sign_in().tokens
    assert client.works(first)
    agent = served.bnw("agent", "show", f"{client.name} 2")["id"]

    client.ask("revoke", token=second["access_token"])
    assert client.sign_in().works()
    assert served.bnw("agent", "show", f"{client.name} 2")["id"] == agent
    assert OAuthClient(served, client.person).answer(name=client.name, every_service="on").status_code == 422


@pytest.mark.parametrize("kept", [True, False])
def test_the_set_up_file_holds_the_agent_and_its_ceiling(node, upstream, tmp_path, kept):
    shop = share_shop(node, upstream, *ASK)
    client = OAuthClient(node).sign_in(services=[shop.name])
    node.bnw("node", "export", "-o", tmp_path)
    setup = yaml.safe_load((file := tmp_path / "bnw.yaml").read_text())
    assert [setup["agents"][client.name][key] for key in ("services", "up_to")] == [[shop.name], "r"]

    if not kept:
        file.write_text(yaml.safe_dump(setup | {"agents": {}}))
    assert bool(node.bnw("node", "apply", file, "--prune")["changes"]) != kept
    assert ("access_token" in client.refresh()) == kept
