import json
from datetime import timedelta
from functools import partial
from unittest import mock

import httpx
import pytest
from django.db.models import F

from autopilot.models import Identity, Invocation
from autopilot.net import client
from tests.console.reader import Reader
from tests.support import eventually
from tests.support.shop import KEY, Agent, payment, share_shop, unique
from tests.support.upstream import Upstream


def introduce(provider, requester, role="contact"):
    """Returns what the provider calls the requester. The requester calls the provider `shop`."""
    name = unique("peer")
    provider.bnw(role, "add", name, requester.bnw("node", "id")["card"])
    requester.bnw("contact", "add", "shop", provider.url)
    return name


def call(requester, tool, tool_input, *flags):
    return requester.bnw("invoke", "call", "--node", "shop", tool, "-", *flags, stdin=tool_input)


def offered(requester):
    return {each["tool"]: each for each in requester.bnw("contact", "offers", "shop")["offers"]}


def test_a_contact_asks_the_provider_approves_and_the_receipt_verifies_anywhere(
    live, requester, make_node, upstream
):
    shop = share_shop(live, upstream, "--mode", "ask", "--access", "contacts")
    introduce(live, requester)
    assert offered(requester)[shop.pay]["audience"] == "contacts"

    asked = call(requester, shop.pay, payment(7))
    assert (asked["state"], asked["waiting_for"], upstream.seen) == ("queued", "provider", [])
    live.bnw("provider", "run", asked["id"])
    fetched = requester.bnw("invoke", "show", asked["id"], "--wait", "30")
    receipt = requester.bnw("invoke", "receipt", asked["id"])

    assert json.loads(fetched["output"]["body"]["body"])["amount"] == 7
    assert fetched["status"] == 200
    assert [seen.headers["authorization"] for seen in upstream.seen] == [f"Bearer {KEY}"]
    provider_id = live.bnw("node", "id")["id"]
    assert make_node().bnw("invoke", "verify", "-", "--provider", provider_id, stdin=receipt)["valid"]
    assert requester.bnw("invoke", "verify", "-", "--provider", "shop", stdin=receipt)["valid"]
    assert (
        requester.refused("invoke", "verify", "-", "--provider", "shpo", stdin=receipt)["code"] == "not_found"
    )
    assert upstream.url not in json.dumps([receipt, offered(requester)])


@pytest.mark.parametrize(
    ("role", "audience", "state"),
    [
        ("device", "account", "completed"),
        ("contact", "account", "waiting"),
        ("contact", "contacts", "completed"),
        ("device", "grants", "waiting"),
    ],
)
def test_the_audience_decides_what_is_offered_and_what_runs(
    served, requester, upstream, role, audience, state
):
    shop = share_shop(served, upstream, "--mode", "auto", "--access", audience)
    introduce(served, requester, role)

    assert call(requester, shop.pay, payment())["state"] == state
    assert (shop.pay in offered(requester)) == (state == "completed")


def test_a_stranger_reaches_only_what_is_open_to_anyone(served, requester, upstream):
    shop = share_shop(served, upstream, "--mode", "auto", "--access", "contacts")
    served.bnw("provider", "policy", shop.read, "--access", "anyone")
    requester.bnw("contact", "add", "shop", served.url)

    assert call(requester, shop.read, {"id": "1"})["state"] == "completed"
    closed, absent = (call(requester, tool, payment())["error"] for tool in (shop.pay, shop.pay + "s"))
    assert closed["code"] == absent["code"] == "unknown_tool"
    assert shop.pay + "." not in absent["message"]
    assert len(upstream.seen) == 1


def test_a_removed_contact_loses_its_grant(served, requester, upstream):
    shop = share_shop(served, upstream, "--mode", "auto", "--access", "contacts")
    name = introduce(served, requester)
    assert call(requester, shop.pay, payment())["state"] == "completed"

    served.bnw("provider", "policy", shop.rename, "--mode", "ask", "--access", "anyone")
    pending = call(requester, shop.rename, {"id": "1", "body": {"name": "a"}})

    assert served.bnw("contact", "remove", name)["ends"] == [pending["id"]]

    assert call(requester, shop.pay, payment())["error"]["code"] == "barred"
    assert [each["state"] for each in served.bnw("provider", "grants", shop.pay)["grants"]] == ["revoked"]
    assert len(upstream.seen) == 1


def test_one_offer_shows_what_it_takes_in_a_command_and_on_a_page(served, requester, upstream):
    shop = share_shop(served, upstream, "--mode", "auto", "--access", "contacts")
    name = introduce(served, requester)

    assert '"amount"' in requester.run("contact", "offers", "shop", shop.pay).out
    assert shop.pay in requester.refused("contact", "offers", "shop", shop.pay + "s")["message"]
    owner = Reader().sign_in()
    assert f'href="?tool={shop.pay}"' in owner.get("/contacts/shop/").html
    assert "amount integer required" in owner.get(f"/contacts/shop/?tool={shop.pay}")
    assert "No address is known" in served.refused("contact", "offers", name)["message"]


def test_offers_stop_while_the_backend_is_not_ready(served, requester, upstream):
    shop = share_shop(served, upstream, "--mode", "auto", "--access", "contacts")
    introduce(served, requester)

    served.bnw("provider", "secret", "remove", shop.secret)
    assert shop.pay not in offered(requester)
    served.bnw("provider", "secret", "set", shop.secret, stdin=KEY)
    assert shop.pay in offered(requester)


def test_a_decline_a_refused_input_and_a_cancel_come_back_signed(served, requester, upstream):
    shop = share_shop(served, upstream, "--mode", "ask", "--access", "contacts")
    introduce(served, requester)
    declined, cancelled = (call(requester, shop.pay, payment(amount)) for amount in (1, 2))

    served.bnw("provider", "decline", declined["id"], "--reason", "Not today")
    requester.bnw("invoke", "cancel", cancelled["id"])
    refused = call(requester, shop.pay, payment(0))

    assert requester.bnw("invoke", "show", declined["id"])["error"]["message"] == "Not today"
    assert "amount" in refused["error"]["message"]
    for invocation, state in [(declined, "rejected"), (cancelled, "cancelled"), (refused, "rejected")]:
        receipt = requester.bnw("invoke", "receipt", invocation["id"])
        assert requester.bnw("invoke", "verify", "-", stdin=receipt)["state"] == state
    assert upstream.seen == []


def test_a_running_node_fetches_results_for_its_agents(served, requester, upstream):
    shop = share_shop(served, upstream, "--mode", "ask", "--access", "contacts")
    introduce(served, requester)
    requester.start()
    allowed, other = Agent(requester, "--contacts"), Agent(requester)

    assert other.post(shop.pay, payment(), node="shop").status_code == 403
    asked = allowed.submit(shop.pay, payment(), node="shop")
    served.bnw("provider", "run", asked["id"])

    assert allowed.result(asked)["state"] == "completed"


def test_a_provider_that_is_down_means_not_sent(requester, make_node):
    provider = make_node()
    requester.bnw("contact", "add", "shop", provider.bnw("node", "id")["card"], "--url", provider.url)

    error = call(requester, "anything", {})["error"]

    assert (error["code"], str(provider.port) in error["message"]) == ("not_sent", False)


def test_another_node_at_the_same_address_is_not_believed(served, requester, make_node):
    requester.bnw("contact", "add", "shop", make_node().bnw("node", "id")["card"], "--url", served.url)

    assert requester.refused("contact", "offers", "shop")["code"] == "bad_signature"
    assert requester.refused("contact", "add", served.url, "--id", "0" * 32)["code"] == "wrong_node"


@pytest.mark.parametrize("lost", ["request", "reply"])
def test_a_lost_message_is_made_up_for_without_a_second_run(served, requester, upstream, lost):
    shop = share_shop(served, upstream, "--mode", "auto", "--access", "contacts")
    introduce(served, requester)

    def relay(seen):
        first = len(between.seen) == 1
        if first and lost == "request":
            return None
        headers = {name: value for name, value in seen.headers.items() if name.startswith("bnw-")}
        answer = httpx.post(served.url + seen.target, headers=headers, content=seen.body, trust_env=False)
        kind = {"Content-Type": answer.headers["content-type"]}
        return None if first else (answer.status_code, answer.content, kind)

    with Upstream(relay) as between:
        requester.bnw("contact", "add", "shop", served.bnw("node", "id")["card"], "--url", between.url)
        asked = call(requester, shop.pay, payment(note="for your eyes only"), "--wait", "30")

    assert asked["state"] == "completed"
    assert sum(seen.path.endswith("/invocations") for seen in between.seen) == (2 if lost == "request" else 1)
    assert len(upstream.seen) == 1
    assert not any(b"your eyes" in seen.body for seen in between.seen)


@pytest.mark.parametrize(
    "as_pasted",
    [
        lambda card: card + "\r\n",
        lambda card: "\n".join(card[start : start + 72] for start in range(0, len(card), 72)),
        lambda card: json.dumps({"card": card}).encode("utf-8-sig"),
    ],
)
def test_a_card_can_be_pasted_as_mail_and_editors_leave_it(node, requester, as_pasted):
    other = requester.bnw("node", "id")

    assert node.bnw("contact", "add", "-", stdin=as_pasted(other["card"]))["id"] == other["id"]


def test_a_first_copy_that_fails_does_not_speak_for_one_that_the_courier_got_through(
    served, requester, upstream
):
    shop = share_shop(served, upstream, "--mode", "ask", "--access", "contacts")
    introduce(served, requester)
    requester.start()

    def stall_until_resent(*_):
        eventually(lambda: Invocation.objects.filter(waiting_for="provider").exists())
        raise TimeoutError

    with mock.patch.object(
        client, "_shared_client", partial(client.GuardedClient, dialler=stall_until_resent)
    ):
        asked = call(requester, shop.pay, payment(), "--wait", "0")

    assert (asked["state"], asked["error"]) == ("queued", None)


def test_removing_an_agent_withdraws_what_it_asked_of_other_nodes(served, requester, upstream):
    shop = share_shop(served, upstream, "--mode", "ask", "--access", "contacts")
    introduce(served, requester)
    agent = Agent(requester.start(), "--contacts")
    asked = agent.submit(shop.pay, payment(), node="shop")

    requester.bnw("agent", "remove", agent.name)

    eventually(lambda: served.bnw("invoke", "show", asked["id"])["state"] == "cancelled")


def test_a_node_that_was_not_offered_a_tool_is_not_told_its_rules(served, requester, upstream):
    shop = share_shop(served, upstream)
    introduce(served, requester)

    error = call(requester, shop.pay, payment(0))["error"]

    assert (error["code"], "amount" in error["message"]) == ("invalid_input", False)


def test_what_strangers_asked_in_vain_goes_and_what_a_former_contact_asked_stays(
    make_node, requester, upstream
):
    provider, stranger = make_node().start(), make_node()
    shop = share_shop(provider, upstream, "--mode", "ask", "--access", "anyone")
    name = introduce(provider, requester)
    stranger.bnw("contact", "add", "shop", provider.url)
    kept, gone = (call(each, shop.pay, payment()) for each in (requester, stranger))
    requester.bnw("invoke", "cancel", kept["id"])
    stranger.bnw("invoke", "cancel", gone["id"])
    provider.bnw("contact", "remove", name)
    Invocation.objects.update(finished_at=F("finished_at") - timedelta(days=4))

    provider.bnw("node", "retention", "forever")

    assert list(Invocation.objects.values_list("id", "purged")) == [(kept["id"], False)]
    assert list(Identity.objects.filter(role="stranger").values_list("name", flat=True)) == [name]
    assert "invocation.cancel" not in json.dumps(provider.bnw("node", "audit"))
