"""The ways round a document that is stricter than its API."""

import yaml

from tests.console.reader import Reader
from tests.support.shop import AUTO, Agent, share_shop

FREE = {"body": {"amount": "all"}, "query": {"dry": True}}
WAYS_OUT = ("--extra-query", "--unchecked-body", "--overlay")


def test_the_owner_alone_is_told_the_ways_out(served, upstream):
    shop, agent, api = share_shop(served, upstream, *AUTO), Agent(served), served.api()

    refused = agent.call(shop.pay, FREE)

    told = [
        api.get(f"/invocations/{refused['id']}").json()["advice"],
        api.post("/invocations", json={"capability": shop.pay, "input": FREE}).json()["advice"],
        served.run("invoke", "show", refused["id"]).err,
        served.refused("rest", "call", shop.pay, "-", stdin=FREE)["message"],
    ]
    assert all(way in text for way in WAYS_OUT for text in told)
    assert not any(way in str(refused) for way in WAYS_OUT)
    page = Reader().sign_in().get(f"/invocations/{refused['id']}/")
    assert ("“Let callers add query parameters”" in page, "--overlay" in page) == (True, True)
    assert served.bnw("invoke", "show", agent.call(shop.read, {"id": "1"})["id"])["advice"] is None


def test_one_tool_is_loosened_exported_and_tightened_again(node, upstream, tmp_path):
    shop = share_shop(node, upstream, *AUTO)

    plan = node.bnw("rest", "share", shop.name, "sendPayment", "--extra-query", "--unchecked-body")

    assert next(change["loosens"] for change in plan["changes"] if "extra" in change["change"])
    node.bnw("rest", "call", shop.pay, "-", stdin=FREE)
    assert (upstream.seen[0].target, upstream.seen[0].json) == ("/payments?dry=true", FREE["body"])
    assert (
        node.refused("rest", "call", shop.read, "-", stdin={"id": "1", "query": {}})["code"]
        == "invalid_input"
    )
    node.bnw("node", "export", "-o", tmp_path)
    assert "unchecked_body" in str(yaml.safe_load((tmp_path / "bnw.yaml").read_text()))
    assert node.bnw("node", "apply", tmp_path / "bnw.yaml")["changes"] == []

    node.bnw("rest", "share", shop.name, "sendPayment", "--unset", "unchecked-body")
    assert "body.amount" in node.refused("rest", "call", shop.pay, "-", stdin=FREE)["message"]


def test_the_console_has_both_options(node, upstream):
    shop = share_shop(node, upstream, *AUTO)
    document = node.bnw("rest", "list")["documents"][0]["hash"]
    form = (
        Reader().sign_in().get(f"/provide/rest/{document}/?api={shop.name}").press("Continue", operations="2")
    )

    form.press("Share 1 tool", extra_query="on", unchecked_body="on").confirm()

    assert node.bnw("rest", "call", shop.pay, "-", stdin=FREE)["status"] == 200
