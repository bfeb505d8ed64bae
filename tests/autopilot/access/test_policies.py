import pytest

from tests.support.shop import AUTO, Agent, payment, share_shop


def modes(node, shop, *flags):
    listed = node.bnw("provider", "policy", shop.name, *flags)["capabilities"]
    by_tool = {each["tool"]: each["effective_mode"] for each in listed}
    return [by_tool[tool] for tool in (shop.read, shop.rename, shop.pay)]


@pytest.mark.parametrize("mode", ["ask", "auto"])
def test_a_mode_is_refused_until_the_backend_has_its_secrets(node, upstream, mode):
    shop = share_shop(node, upstream)
    node.bnw("provider", "secret", "remove", shop.secret)

    error = node.refused("provider", "policy", shop.name, "--mode", mode, "--access", "anyone")

    assert f"bnw provider secret set {shop.secret}" in error["message"]
    listed = node.bnw("provider", "list")["capabilities"]
    assert {(each["mode"], each["access"], each["ready"]) for each in listed} == {("manual", "grants", False)}


def test_a_call_waits_for_a_secret_that_went_missing(live, upstream):
    shop, agent = share_shop(live, upstream, *AUTO), Agent(live)
    live.bnw("provider", "secret", "remove", shop.secret)

    waiting = agent.submit(shop.pay, payment())
    assert (waiting["state"], waiting["waiting_for"]) == ("waiting", "secret")

    live.bnw("provider", "secret", "set", shop.secret, stdin="another-key\n")
    assert agent.result(waiting)["state"] == "completed"
    assert upstream.seen[0].headers["authorization"] == "Bearer another-key"


def test_auto_up_to_follows_the_letters_and_a_loose_one_must_be_confirmed(node, upstream):
    shop = share_shop(node, upstream)

    assert modes(node, shop, "--mode", "ask", "--auto-up-to", "r") == ["auto", "ask", "ask"]
    assert modes(node, shop, "--auto-up-to", "w") == ["auto", "ask", "ask"]
    node.bnw("rest", "label", shop.name, "renameItem", "--confirm")
    assert modes(node, shop) == ["auto", "auto", "ask"]
    node.bnw("rest", "label", shop.name, "renameItem", "--set", "x")
    assert modes(node, shop) == ["auto", "ask", "ask"]
    assert modes(node, shop, "--mode", "ask") == ["ask", "ask", "ask"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--max-concurrent", "0"], "max-concurrent must be between 1 and 10,000"),
        (["--max-per-hour", "-1"], "max-per-hour must be between"),
        (["--timeout", "nan"], "--timeout: must be a number"),
        (["--mode", "auto", "--auto-up-to", "r"], "goes with the mode ask"),
        (["--mode", "sometimes"], "invalid choice"),
    ],
)
def test_a_policy_that_makes_no_sense_is_refused(node, flags, complaint, upstream):
    assert complaint in node.refused("provider", "policy", share_shop(node, upstream).pay, *flags)["message"]


def test_a_tool_is_named_by_its_name_its_id_or_a_prefix(node, upstream):
    shop = share_shop(node, upstream)

    for name in (shop.pay, shop.ids[shop.pay], shop.ids[shop.pay][:8]):
        assert [each["tool"] for each in node.bnw("provider", "list", name)["capabilities"]] == [shop.pay]
    assert f"Did you mean {shop.pay}" in node.refused("provider", "list", shop.pay[:-1])["message"]
