import json
import time

import pytest

from autopilot.invocations.notifications import notify_people
from autopilot.node_settings import put_setting
from tests.console.reader import Reader
from tests.support import eventually
from tests.support.shop import ASK, payment, share_shop
from tests.support.upstream import Upstream


@pytest.fixture
def webhook():
    with Upstream() as server:
        yield server


def ask(node, shop):
    return node.bnw("invoke", "call", shop.pay, "-", stdin=payment(note="private"))["id"]


def test_a_running_node_posts_a_link_and_never_the_input(make_node, upstream, webhook):
    node = make_node(env={"BNW_PUBLIC_URL": "https://bnw.example.org"}).start()
    assert "T0KEN" not in str(node.bnw("provider", "notify", f"{webhook.url}/hooks/T0KEN"))

    request = ask(node, shop := share_shop(node, upstream, *ASK))

    [seen] = eventually(lambda: webhook.seen)
    assert seen.path == "/hooks/T0KEN"
    link = f"https://bnw.example.org/invocations/{request}/"
    assert seen.json == {"text": f"BNW: owner asks to run {shop.pay}. {link}"}
    assert "T0KEN" not in json.dumps(node.bnw("node", "audit")) + node.log


def test_a_flood_gives_one_message_for_each_quiet_minute(node, upstream, webhook):
    shop = share_shop(node, upstream, *ASK)
    node.bnw("provider", "notify", webhook.url, "--format", "ntfy")
    for _ in range(4):
        ask(node, shop)
        notify_people()
    assert len(webhook.seen) == 1

    for _ in range(2):
        put_setting("notified_at", 0)
        notify_people()

    [_, summary] = webhook.seen
    assert summary.body.startswith(b"4 requests wait for you.")
    assert summary.headers["click"].endswith("/queue/")
    assert summary.body.count(b"/invocations/") == 3  # Each new one can be opened from the message.


def test_a_message_that_did_not_arrive_is_sent_again_later(node, upstream, webhook):
    webhook.answer = lambda seen: (500, {})
    node.bnw("provider", "notify", webhook.url)
    assert "answered 500" in node.refused("provider", "notify", "--test")["message"]
    ask(node, share_shop(node, upstream, *ASK))
    notify_people()

    put_setting("notified_at", 0)
    notify_people()

    assert len(webhook.seen) == 3
    assert webhook.seen[1].body == webhook.seen[2].body
    assert node.bnw("provider", "notify", "--off")["origin"] is None


def test_a_failing_webhook_shows_until_a_message_arrives(node, upstream, webhook):
    def problems():
        return node.run("node", "status").out, Reader().sign_in().get("/settings/").text

    webhook.answer = lambda seen: (500, {})
    node.bnw("provider", "notify", webhook.url)
    ask(node, share_shop(node, upstream, *ASK))
    notify_people()
    assert all("answered 500" in each for each in problems())
    assert "Failing" in problems()[1]

    webhook.answer = lambda seen: (200, {})
    node.bnw("provider", "notify", "--test")
    assert not any("answered 500" in each for each in problems())


def test_a_clock_that_was_ahead_silences_nothing(node, upstream, webhook):
    node.bnw("provider", "notify", webhook.url)
    put_setting("notified_at", time.time() + 86_400)
    ask(node, share_shop(node, upstream, *ASK))
    notify_people()
    assert len(webhook.seen) == 1


def test_discord_gets_content_and_no_mentions(node, webhook):
    # Setting an address sends nothing to it.
    for path, format in {"1/token": "discord", "1/token/slack": "json"}.items():
        address = f"https://discord.com/api/webhooks/{path}"
        assert node.bnw("provider", "notify", address, "--format", "json")["format"] == format
    node.bnw("provider", "notify", webhook.url, "--format", "discord", "--test")
    [seen] = webhook.seen
    assert (seen.json["content"][:20], seen.json["allowed_mentions"]) == (
        "BNW: This is a test.",
        {"parse": []},
    )
