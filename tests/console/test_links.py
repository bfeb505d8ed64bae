"""Decision links, from the notification to the decision."""

import time

import pytest

from autopilot.invocations import links
from autopilot.invocations.notifications import notify_people
from autopilot.invocations.reading import reload
from autopilot.node_settings import put_setting
from tests.console.reader import Reader, ask
from tests.support.shop import KEY, payment


@pytest.fixture
def told(node, shop, upstream):
    """Asks, and gives the invocation with the link that the chat got for it."""
    node.bnw("provider", "notify", f"{upstream.url}/hook")

    def told(tool=shop.pay, tool_input=None):
        asked = ask("bot", tool, tool_input or payment())
        put_setting("notified_at", 0)
        notify_people()
        return asked, upstream.seen[-1].json["text"].split()[-1]

    return told


@pytest.fixture
def allowed(node, told):
    node.bnw("provider", "notify", "--decision-links", "x")
    return told


def test_links_are_off_until_allowed_and_stop_at_the_letter(node, owner, shop, told):
    assert "/decide/" not in told(shop.read, {"id": "1"})[1]
    question = owner.get("/settings/").press("Save links", up_to="r")
    assert "an agent included" in question
    assert node.bnw("provider", "notify")["decision_links"] is None
    question.press("Send them")
    assert "an agent included" in node.run("provider", "notify").out
    assert ["/decide/" in link for _, link in (told(shop.read, {"id": "2"}), told())] == [True, False]


def test_a_link_shows_the_request_and_decides_once(node, upstream, allowed):
    (asked, link), (other, _) = allowed(), allowed(tool_input=payment(6))
    holder = Reader()
    holder.get(link)
    page = holder.get(f"{link}?decision=run")
    assert (f"POST {upstream.url}/payments" in page, KEY in page.html) == (True, False)
    assert holder.post(link, {"decision": "run"}).status == 403  # No form of this node sent it.
    assert reload(asked).waiting_for == "provider"

    assert "Approved" in page.press("Run")
    assert page.press("Decline").status == holder.get(link).status == 410
    assert (reload(asked).waiting_for, reload(other).waiting_for) == ("slot", "provider")
    assert "decision link" in node.bnw("node", "audit")["entries"][0]["actor"]
    assert holder.get(f"/invocations/{asked.id}/").path == "/sign-in/"
    assert link.split("/")[-2].encode() not in b"".join(
        each.read_bytes() for each in node.home.glob("*.sqlite3*")
    )


def test_what_a_link_cannot_show_whole_it_can_only_decline(node, allowed):
    asked, link = allowed(tool_input=payment(note="x " * 60_000))
    page = Reader().get(link)
    assert (page.has_button("Run"), page.press("Decline", decision="run").status) == (False, 400)
    page.press("Decline", reason="Too long")
    assert node.bnw("invoke", "show", asked.id)["error"]["message"] == "Too long"


@pytest.mark.parametrize("cause", ["time", "revision", "off and on", "another chat"])
def test_a_link_ends(node, shop, upstream, allowed, monkeypatch, cause):
    asked, link = allowed()
    page = Reader().get(link)
    if cause == "time":
        later = time.time() + 60 * links.LINK_MINUTES
        monkeypatch.setattr(time, "time", lambda: later)
    elif cause == "revision":
        node.bnw("rest", "label", shop.pay, "--set", "w")
    elif cause == "off and on":
        for up_to in ("off", "x"):
            node.bnw("provider", "notify", "--decision-links", up_to)
    else:
        assert node.bnw("provider", "notify", f"{upstream.url}/elsewhere")["decision_links"] is None
    assert (page.press("Run").status, reload(asked).waiting_for) == (410, "provider")


def test_links_are_set_through_the_api(served, upstream):
    api = served.api()
    assert api.patch("/node", json={"decision_links": "w"}).status_code == 400
    both = {"notifications": {"url": upstream.url}, "decision_links": "w"}
    assert api.patch("/node", json=both).json()["decision_links"] == "w"
    assert api.patch("/node", json={"notifications": None}).json()["decision_links"] is None
