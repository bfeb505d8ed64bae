import time
from datetime import timedelta

from django.utils import timezone

from autopilot.crypto import envelopes
from autopilot.models import Grant
from tests.support.shop import AUTO, Agent, payment, share_shop


def grants(node, name):
    return {
        (each["tool"], each["holder_name"]): each for each in node.bnw("provider", "grants", name)["grants"]
    }


def test_an_unauthorized_request_waits_and_runs_once_granted(live, upstream):
    shop, agent = share_shop(live, upstream, "--mode", "auto"), Agent(live)

    waiting = agent.submit(shop.pay, payment(), wait=0.2)
    assert (waiting["state"], waiting["waiting_for"], upstream.seen) == ("waiting", "authorization", [])
    assert "has no grant" in live.refused("provider", "run", waiting["id"])["message"]

    live.bnw("provider", "grant", shop.pay, agent.name)
    assert agent.result(waiting)["state"] == "completed"


def test_the_audience_signs_a_thirty_day_grant_on_first_use_and_renews_it(served, upstream):
    shop, agent = share_shop(served, upstream, *AUTO), Agent(served)
    assert grants(served, shop.name) == {}

    agent.call(shop.pay, payment())
    first = grants(served, shop.name)[shop.pay, agent.name]["grant"]
    claims = envelopes.peek(first, "grant")
    assert (claims["sub"], claims["action"]) == (agent.id, "capability:invoke")
    assert abs(claims["exp"] - time.time() - 30 * 86400) < 600

    agent.call(shop.pay, payment())
    assert grants(served, shop.name)[shop.pay, agent.name]["grant"] == first
    Grant.objects.filter(holder=agent.id).update(expires_at=timezone.now() - timedelta(seconds=1))
    assert agent.call(shop.pay, payment())["state"] == "completed"
    assert grants(served, shop.name)[shop.pay, agent.name]["grant"] != first


def test_narrowing_revokes_what_the_audience_signed_but_not_what_was_given_by_hand(served, upstream):
    shop, member, chosen = share_shop(served, upstream, *AUTO), Agent(served), Agent(served)
    member.call(shop.pay, payment())
    served.bnw("provider", "grant", shop.pay, chosen.name)

    served.bnw("provider", "policy", shop.name, "--access", "grants")

    revoked = grants(served, shop.name)[shop.pay, member.name]
    assert envelopes.peek(revoked["revocation"], "revocation")["grant"] == envelopes.digest(revoked["grant"])
    waiting = member.submit(shop.pay, payment())
    assert waiting["waiting_for"] == "authorization"
    assert chosen.call(shop.pay, payment())["state"] == "completed"
    served.bnw("provider", "policy", shop.name, "--access", "account")
    assert member.result(waiting)["state"] == "completed"


def test_a_revocation_by_hand_holds_against_any_audience_and_stops_what_is_pending(served, upstream):
    shop, agent = share_shop(served, upstream, "--mode", "ask", "--access", "account"), Agent(served)
    pending = agent.submit(shop.pay, payment())

    served.bnw("provider", "revoke", shop.name, agent.name, "--letter", "w,x")
    served.bnw("provider", "policy", shop.name, "--access", "anyone", "--mode", "auto")

    assert agent.get(pending)["error"]["code"] == "barred"
    assert agent.submit(shop.rename, {"id": "1", "body": {"name": "a"}})["error"]["code"] == "barred"
    open_tools = {tool["name"] for tool in agent.api.get("/tools").json()["tools"]}
    assert open_tools & shop.ids.keys() == {shop.read}
    assert upstream.seen == []
    served.bnw("provider", "remove", shop.name)


def test_a_grant_for_a_whole_api_can_be_narrowed_by_tag_or_letter(node, upstream):
    shop = share_shop(node, upstream)
    node.bnw("agent", "add", "ada")

    def granted(*flags):
        return {each["tool"] for each in node.bnw("provider", "grant", shop.name, "ada", *flags)["grants"]}

    assert granted("--letter", "r") == {shop.read}
    assert granted("--tag", "items") == {shop.read, shop.rename}
    assert granted() == set(shop.ids)
    assert (
        "Did you mean money?"
        in node.refused("provider", "grant", shop.name, "ada", "--tag", "mony")["message"]
    )
    assert "Did you mean ada?" in node.refused("provider", "grant", shop.name, "adda")["message"]


def test_a_grant_can_hold_its_holder_to_ask_even_after_it_expires(served, upstream):
    shop, agent = share_shop(served, upstream, *AUTO), Agent(served)
    served.bnw("provider", "grant", shop.pay, agent.name, "--ask", "--days", "1")
    assert agent.submit(shop.pay, payment())["waiting_for"] == "provider"

    Grant.objects.filter(holder=agent.id).update(expires_at=timezone.now())

    assert agent.submit(shop.pay, payment())["waiting_for"] == "provider"
    assert Agent(served).call(shop.pay, payment())["state"] == "completed"


def test_removing_an_agent_or_a_tool_ends_its_pending_requests(served, upstream):
    shop, leaving, staying = share_shop(served, upstream, "--access", "account"), Agent(served), Agent(served)
    of_leaving, of_staying = leaving.submit(shop.pay, payment()), staying.submit(shop.pay, payment())

    served.bnw("agent", "remove", leaving.name)
    assert leaving.api.get("/tools").status_code == 401
    assert served.bnw("invoke", "show", of_leaving["id"])["state"] == "cancelled"

    served.bnw("provider", "remove", shop.pay)
    assert staying.get(of_staying)["error"]["code"] == "tool_removed"
    assert staying.post(shop.pay, payment()).status_code == 404


def test_a_contact_cannot_take_a_grant_by_naming_itself_with_anothers_id(node, make_node, upstream):
    shop = share_shop(node, upstream)
    agent_id = node.bnw("agent", "add", "trusted")["id"]
    for name in (agent_id, agent_id[:12]):
        node.bnw("contact", "add", make_node().bnw("node", "id", "--name", name)["card"])

    assert node.refused("provider", "grant", shop.pay, agent_id[:12])["code"] == "ambiguous"
    assert node.bnw("provider", "grant", shop.pay, agent_id)["grants"][0]["holder"] == agent_id


def test_a_bar_covers_later_tools_and_one_that_is_shared_again(served, upstream):
    shop, wholly, partly = share_shop(served, upstream, *AUTO), Agent(served), Agent(served)
    served.bnw("provider", "revoke", shop.pay, partly.name)
    served.bnw("provider", "remove", shop.pay)
    served.bnw("provider", "revoke", shop.name, wholly.name)
    served.bnw("rest", "share", shop.name, "sendPayment", "--allow-side-effects", *AUTO)
    assert [each.call(shop.pay, payment())["error"]["code"] for each in (wholly, partly)] == ["barred"] * 2

    served.bnw("provider", "grant", shop.pay, wholly.name, "--days", 1)
    assert wholly.call(shop.pay, payment())["state"] == "completed"
    Grant.objects.filter(holder=wholly.id).update(expires_at=timezone.now())
    assert (wholly.call(shop.pay, payment())["state"], len(upstream.seen)) == ("rejected", 1)


def test_an_agent_learns_nothing_of_a_tool_that_is_not_open_to_it(served, upstream):
    shop, agent = share_shop(served, upstream), Agent(served)
    refused = agent.submit(shop.pay, payment(0))
    assert refused["error"]["message"] == "The input does not fit this tool."
    assert agent.api.get(f"/invocations/{refused['id']}/receipt").json()["error"]["code"] == "no_receipt"
    served.bnw("provider", "grant", shop.pay, agent.name)
    assert "at least 1" in agent.submit(shop.pay, payment(0))["error"]["message"]
