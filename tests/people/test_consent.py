from autopilot.models import ClientToken
from autopilot.people.consents import find_token
from tests.autopilot.doors.oauth.client import OAuthClient


def test_a_members_client_is_her_agent_and_ends_with_her(team):
    team.node.bnw("provider", "policy", team.shop.name, "--access", "account")
    client = OAuthClient(team.node, team.console("ann"))
    assert (team.own.name in client.page(), team.shop.name in client.page()) == (True, False)
    assert client.answer(name="bob-bot", every_service="on").status_code == 422
    client.sign_in(name="anns-client", up_to="x")

    shown = team.node.bnw("agent", "show", "anns-client")
    assert shown["person"] == "ann"
    assert {each["tool"] for each in shown["tools"]} == set(team.own.ids)
    access = client.tokens["access_token"]
    assert find_token(access, ClientToken.Kind.ACCESS).consent.agent.name == "anns-client"
    unspent = client.code(name="anns-second")

    team.node.bnw("person", "remove", "ann")
    assert find_token(access, ClientToken.Kind.ACCESS) is None
    assert client.refresh()["error"] == client.exchange(unspent)["error"] == "invalid_grant"
